const STEP = /^[ \t#*_]{0,12}(?:\d{1,2}[.)、]|[-*•] |step \d).*$/gim;
const HEADING =
  /^[ \t#*_]{0,12}(?:here(?:['’]s| is) )?(?:(?:a|my|the|new|proposed|revised|updated|implementation|action) ){0,3}plan(?:[*_ \t]{0,4}(?::|$)| (?:to|for) )/im;
const INTENT = /\b(?:I(?: will|['’]ll| would|['’]d| propose| plan to)|my plan|the plan is|plan:)[ \n]/i;
const ENDS_ASKING = /[?？؟][\s*_]{0,8}$/;
const INQUIRY =
  /^(?:(?:please|can you|could you) ){0,2}(?:what|why|how|where|which|who|when|is|are|does|explain|describe|list|summari[sz]e|review|show me|tell me|compare)\b/i;
const POLITE_ORDER = /^(?:please )?(?:can|could|would|will) (?:you|we)\b/i;
const WANTS_A_WAY =
  /\b(?:(?:a|the|your) plan\s?(?:for|to|[?.]|$)|(?:how|what) (?:would|should|could|can|do) (?:you|I|we)\b)/i;

function isQuestion(request: string): boolean {
  const text = request.trim();
  if (WANTS_A_WAY.test(text)) return false;
  return INQUIRY.test(text) || (ENDS_ASKING.test(text) && !POLITE_ORDER.test(text));
}

/**
 * Whether an answer in plan mode is a plan, rather than an explanation or a question back. It goes by form alone,
 * since asking the model would cost a step. `request` is empty when the user has asked for another plan.
 */
export function isPlan(answer: string, request: string): boolean {
  const prose = answer.replace(/^```[\s\S]*?^```/gm, "").replaceAll("\r", "");
  const steps = (prose.match(STEP) ?? []).filter((step) => !ENDS_ASKING.test(step)).length;
  const titled = HEADING.test(prose);
  if (isQuestion(request)) return titled && steps > 1;
  return steps > 1 || ((titled || INTENT.test(prose)) && (steps > 0 || !ENDS_ASKING.test(prose)));
}
