// The text of the benchmarks: the same in every run, and never repeating, since harnesses stop a model that loops.
import { decode, encode } from "gpt-tokenizer/encoding/o200k_base";

/** No word has the letter that the terminal suite types. */
export const WORDS = `account basket branch buffer cache channel column cursor engine field filter folder handler index
  invoice layout ledger limit marker member number offset order packet parser payment queue record region report request
  result router sample schema socket stream symbol ticket value window worker`.split(/\s+/);

export const ANSWER = "All done.";

/** Numbers between 0 and 1. */
export function randomSource(seed: number): () => number {
  let state = seed;
  return () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
}

function wordSource(seed: number): () => string {
  const random = randomSource(seed);
  return () => WORDS[Math.floor(random() * WORDS.length)] ?? "";
}

const repeat = (count: number, make: () => string, separator: string): string =>
  Array.from({ length: count }, make).join(separator);
const sentence = (word: () => string): string => `The ${repeat(11, word, " ")}.`;
const code = (word: () => string, lines: number): string =>
  repeat(lines, () => `const ${word()}_${word()} = ${word()}("${word()}");`, "\n");

export const prose = (seed: number, sentences: number): string => {
  const word = wordSource(seed);
  return repeat(sentences, () => sentence(word), " ");
};

export const VOCABULARY = 50_000;

/** The word of that rank. Words of all ranks share their first letters, as in a language. */
export const wordOf = (rank: number): string => (((rank * 7919) % 1_000_003) + 36 ** 3).toString(36);

/** Gives texts of so many words, which are as unevenly common as Zipf's law has them. */
export function zipfText(seed: number): (words: number) => string {
  const random = randomSource(seed);
  const word = (): string => wordOf(Math.floor(VOCABULARY ** random()));
  return (words) =>
    Array.from({ length: words }, (_, at) => (at % 10 === 9 ? `${word()}/${word()}.ts` : word())).join(" ");
}

export const sourcePath = (number: number): string => `src/part${number}.js`;
export const sourceMark = (number: number): string => `file-${number}-ends`;

/** Files of ten lines, of which the last is a mark. */
export function sourceFiles(count: number): Record<string, string> {
  const word = wordSource(1);
  const file = (number: number): string[] => [sourcePath(number), `${code(word, 9)}\n// ${sourceMark(number)}\n`];
  return Object.fromEntries(Array.from({ length: count }, (_, number) => file(number)));
}

/** In one file of each 2,500 of a `repository`. */
export const NEEDLE = "retryBackoff";

/** Ten files to a folder. Sizes are log-normal, as those of source files are: half are under 3 kB, and the mean is 6. */
export function repository(count: number): Record<string, string> {
  const [random, word] = [randomSource(4), wordSource(5)];
  const line = (): string => `const ${word()}${Math.floor(5000 ** random())} = ${word()}.${word()}("${word()}");`;
  const pool = repeat(50_000, line, "\n");
  const file = (number: number): string[] => {
    const normal = Math.sqrt(-2 * Math.log(random())) * Math.cos(2 * Math.PI * random());
    const size = Math.min(500_000, Math.round(3000 * Math.exp(1.2 * normal)));
    const start = Math.floor(random() * (pool.length - size));
    const path = `packages/p${Math.floor(number / 1000)}/m${Math.floor(number / 10) % 100}/f${number}.js`;
    return [path, `${pool.slice(start, start + size)}\n${number % 2500 === 7 ? `${NEEDLE}();\n` : ""}`];
  };
  return Object.fromEntries(Array.from({ length: count }, (_, number) => file(number)));
}

export interface LongReply {
  tokens: string[];
  /** It holds "Part1" up to this number, a screenful or less apart, and ends with `LAST_WORD`. */
  parts: number;
}

export const LAST_WORD = "Finished";

function longReply(length: number, part: (mark: string) => string, fence = ""): LongReply {
  const ids = encode(fence && `${fence}js\n`);
  let parts = 0;
  while (ids.length < length) ids.push(...encode(part(`Part${++parts}`)));
  ids.push(...encode(`${fence}\n\n${LAST_WORD}.`));
  return { tokens: ids.map((id) => decode([id])), parts };
}

export function markdownReply(length: number): LongReply {
  const word = wordSource(2);
  const row = (): string => `| ${repeat(3, word, " | ")} |`;
  const blocks = (mark: string): string[] => [
    `## ${mark}`,
    `${repeat(4, () => sentence(word), " ")} See **${word()}** and \`${word()}\`.`,
    repeat(3, () => `- ${sentence(word)}`, "\n"),
    `\`\`\`js\n${code(word, 6)}\n\`\`\``,
    `${row()}\n|---|---|---|\n${repeat(3, row, "\n")}`,
  ];
  return longReply(length, (mark) => `${blocks(mark).join("\n\n")}\n\n`);
}

export function fenceReply(length: number): LongReply {
  const word = wordSource(3);
  return longReply(length, (mark) => `// ${mark}\n${code(word, 19)}\n`, "```");
}
