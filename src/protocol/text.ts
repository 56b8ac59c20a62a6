// biome-ignore lint/suspicious/noControlCharactersInRegex: these are the characters to find
const ESCAPE_SEQUENCE = /\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]{0,2048}(?:\x07|\x1b\\)|[()][0-9A-B])/g;
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are the characters to find
const CONTROL = /[\x00-\x08\x0b-\x1f\x7f-\x9f]/g;
const REORDERING = /[\u202a-\u202e\u2066-\u2069]/g;

/** Well-formed text with no escape sequences, and no control characters but tab and line feed. */
export function cleanText(text: string): string {
  return text.toWellFormed().replace(ESCAPE_SEQUENCE, "").replace(/\r\n?/g, "\n").replace(CONTROL, "\ufffd");
}

/** "<U+001B>". */
export const spell = (char: string): string =>
  `<U+${char.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}>`;

/** Text for a terminal. Controls are spelled out, not dropped, so that nothing a person approves is hidden. */
export function printable(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(CONTROL, spell).replace(REORDERING, spell);
}

/**
 * `text + piece`, for a text that grows token by token. The runtime keeps each piece of a sum as two objects, many times
 * the size of its characters, so now and then they are joined into one.
 */
export function grown(text: string, piece: string): string {
  const length = text.length + piece.length;
  return (text.length ^ length) > Math.max(255, length >> 6) ? [text, piece].join("") : text + piece;
}

/** The text as one line of at most `length` characters. */
export function oneLine(text: string, length = 100): string {
  const line = text
    .trimStart()
    .slice(0, length * 8)
    .replace(/\s+/g, " ")
    .trimEnd();
  return line.length > length ? `${line.slice(0, length - 1).toWellFormed()}…` : line;
}

/** The words of a typed line, of which a quoted one may hold spaces. */
export const wordsOf = (typed: string): string[] =>
  Array.from(typed.matchAll(/"([^"]*)"|\S+/g), ([whole, quoted]) => quoted ?? whole);

/** Whether each word that was typed is somewhere in the text, in either letter case. */
export function hasWords(text: string, typed: string): boolean {
  const lower = text.toLowerCase();
  return typed
    .toLowerCase()
    .split(/\s+/)
    .every((word) => lower.includes(word));
}

/** Insertions, deletions and changes cost one; two letters swapped, the commonest slip, cost a little less. */
function editDistance(a: string, b: string): number {
  const rows = [Array.from({ length: b.length + 1 }, (_, index) => index)];
  const at = (i: number, j: number): number => rows[i]?.[j] ?? Number.POSITIVE_INFINITY;
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    rows.push(row);
    for (let j = 1; j <= b.length; j++) {
      const swapped = a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      const changed = at(i - 1, j - 1) + (a[i - 1] === b[j - 1] ? 0 : 1);
      row.push(Math.min(at(i, j - 1) + 1, at(i - 1, j) + 1, changed, swapped ? at(i - 2, j - 2) + 0.9 : changed));
    }
  }
  return at(a.length, b.length);
}

/** Whether one could be a slip for the other, and so is worth suggesting. */
export function isLike(word: string, name: string): boolean {
  const [a = "", b = ""] = [word, name].map((text) => text.slice(0, 100).toLowerCase());
  return a.startsWith(b) || b.startsWith(a) || editDistance(a, b) <= Math.max(a.length, b.length) * 0.4;
}

/** The names ordered by how like `word` they are, for "did you mean". */
export function nearest(word: string, names: readonly string[]): string[] {
  const typed = word.slice(0, 100).toLowerCase();
  const distance = (name: string): number =>
    name.includes(typed) || typed.includes(name)
      ? Math.abs(name.length - typed.length) / 100
      : editDistance(typed, name);
  return names
    .map((name) => ({ name, distance: distance(name.toLowerCase()) }))
    .sort((a, b) => a.distance - b.distance)
    .map(({ name }) => name);
}

/** `2027-01-31 09:05`, in the local zone. */
export function localTime(time: number): string {
  return new Date(time - new Date(time).getTimezoneOffset() * 60_000).toISOString().slice(0, 16).replace("T", " ");
}

/** "840 MiB", "4.7 GiB". */
export function size(bytes: number): string {
  const mebibytes = bytes / 2 ** 20;
  return mebibytes < 1000 ? `${Math.ceil(mebibytes)} MiB` : `${(mebibytes / 1024).toFixed(1)} GiB`;
}

/** "1 line", "2 lines". */
export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? "" : "s"}`;
}

/** "a, b and 3 more". */
export function someOf(items: readonly string[], most: number): string {
  return items.slice(0, most).join(", ") + (items.length > most ? ` and ${items.length - most} more` : "");
}
