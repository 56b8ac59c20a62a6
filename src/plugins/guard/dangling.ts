const LEAD = /^(?:(?:ok(?:ay)?|now|next|first|then|so|great|good|alright),? )*/i;
const ANNOUNCEMENT =
  /^(?:I(?:['’]ll| will| am going to|['’]m going to| need to)|let me|let['’]s) (?:now |first |also |next |then |go ahead and )?(?:start|begin|proceed|read|open|look|check|search|find|inspect|examine|run|rerun|test|verify|edit|update|fix|change|modify|add|create|write|make|apply|implement|rename|remove|replace|use|try|list|install)\b/i;
/** An offer or a promise is not a step that was left undone. */
const OFFER =
  /\b(?:if|once|when|after) you\b|\b(?:from now on|going forward|in (?:the )?future|next time|make sure)\b|\?$/i;
const CODE = /[)\]}]:$|^\s{2,}|^\w+:$|[=;{}]/;
/** After prose, a call with no marker may be an example, so it is not run. */
const UNMARKED_CALL = /\n\{\s*"name":\s*"\w+",\s*"(?:arguments|parameters)":[^\n]*\}$/;

/** Whether a reply that made no call ends by announcing one. */
export function isDangling(text: string): boolean {
  if (UNMARKED_CALL.test(text.trimEnd())) return true;
  const end = text.trimEnd().slice(-400);
  if (/[:：]$/.test(end)) return !CODE.test(end.slice(end.lastIndexOf("\n") + 1).replace(/`[^`]*`/g, "x"));
  const sentence = end.split(/\n|(?<=[.!?]) +/).at(-1) ?? "";
  return ANNOUNCEMENT.test(sentence.replace(LEAD, "")) && !OFFER.test(sentence);
}
