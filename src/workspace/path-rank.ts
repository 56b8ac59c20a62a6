function inOrder(letters: string, path: string): boolean {
  let at = 0;
  for (const letter of letters) {
    at = path.indexOf(letter, at) + 1;
    if (at === 0) return false;
  }
  return true;
}

/** Lower is better: a name that starts with the text, holds it, a path that holds it, then its letters in order. */
export function rank(path: string, typed: string): number | undefined {
  const lower = path.toLowerCase();
  if (lower === typed || !inOrder(typed, lower)) return lower === typed && !typed.endsWith("/") ? 0 : undefined;
  const name = lower.slice(lower.lastIndexOf("/", lower.length - 2) + 1);
  const tier =
    name.startsWith(typed) || lower.startsWith(typed) ? 0 : name.includes(typed) ? 1 : lower.includes(typed) ? 2 : 3;
  return tier * 10_000 + path.length;
}

type Ranked = { path: string; score: number };

export const bestFirst = (a: Ranked, b: Ranked): number => a.score - b.score || (a.path < b.path ? -1 : 1);
