/**
 * Token counts without a tokenizer. Weights per character follow what current vocabularies do to code and prose
 * (a digit is often a token of its own); the budget then scales them by the counts that the engine reports.
 */
const ASCII_WEIGHTS = Float32Array.from({ length: 128 }, (_, code) => {
  const char = String.fromCharCode(code);
  if (/[a-z]/.test(char)) return 0.22;
  if (/[A-Z]/.test(char)) return 0.55;
  if (/\d/.test(char)) return 1;
  return char === " " ? 0.1 : 0.6;
});

function weight(code: number): number {
  // Alphabets such as Cyrillic merge into tokens; ideographs and each half of an emoji mostly do not.
  return ASCII_WEIGHTS[code] ?? (code < 0x800 ? 0.5 : 1);
}

export function estimateTokens(text: string): number {
  let total = 0;
  for (let index = 0; index < text.length; index++) total += weight(text.charCodeAt(index));
  return Math.ceil(total);
}

/** How many characters, from the start or from the end, fit in `tokens`. */
export function charsWithin(text: string, tokens: number, from: "start" | "end" = "start"): number {
  // No character weighs more than one.
  if (text.length <= tokens) return text.length;
  let total = 0;
  for (let taken = 0; taken < text.length; taken++) {
    total += weight(text.charCodeAt(from === "start" ? taken : text.length - 1 - taken));
    if (total > tokens) return taken;
  }
  return text.length;
}

export function fits(text: string, tokens: number): boolean {
  return charsWithin(text, tokens) === text.length;
}

/**
 * The text if it fits, else its start and end around a marker, cut between lines where there are any.
 * `marker` is given the number of the first line that is left out.
 */
export function clip(text: string, tokens: number, marker: (line: number) => string = () => "[…]"): string {
  if (fits(text, tokens)) return text;
  const half = Math.max(0, tokens - estimateTokens(marker(100000)) - 2) / 2;
  let head = text.slice(0, charsWithin(text, half));
  let tail = text.slice(text.length - charsWithin(text, half, "end"));
  if (head.lastIndexOf("\n") > head.length / 2) head = head.slice(0, head.lastIndexOf("\n"));
  if (tail.indexOf("\n") < tail.length / 2) tail = tail.slice(tail.indexOf("\n") + 1);
  const lines = head.split("\n").length;
  return `${head}\n${marker(text[head.length] === "\n" ? lines + 1 : lines)}\n${tail}`.toWellFormed();
}
