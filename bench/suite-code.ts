// What a program and `collect` cost, and what one program saves. The replies are scripted, so no model is judged.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { exec } from "../test/support/install-cache.ts";
import { NEEDLE, repository, sourceFiles, sourcePath } from "./content.ts";
import { type ChatRequest, mockServer } from "./mock.ts";
import { type Installed, workplace } from "./peers.ts";
import type { Metric, Suite } from "./scenario.ts";
import { median, range, scenario, sum } from "./scenario.ts";
import type { Reply } from "./wire.ts";

type Call = NonNullable<Reply["call"]>;
type Files = Record<string, string>;

interface Played {
  cwd: string;
  requests: ChatRequest[];
  /** Of the model's own calls, in order. */
  results: { text: string; ms: number }[];
}

const [STARTS, CALLS, REPOSITORY_FILES, RENAMED, SURVEYED] = [31, 1000, 50_000, 30, 100];
const [OLD_NAME, NEW_NAME] = ["loadInvoice", "fetchInvoice"];
/** None repeats: a rare name, a word of nearly every file, both mixed, a sentence, and a name of no file. */
const QUERIES = [NEEDLE, "ledger", "ledger payment123 worker", "where is the retry backoff of the queue", "cursor9999"];

/** A tool that makes the reads itself, so that they cost only their policy, their reading and their records. */
const READING_MOD = `import { defineTool, z } from "hearth-agent";
const tool = defineTool({
  name: "read_all", description: "", input: z.object({}), example: {}, title: () => "", effects: () => [{ kind: "delegate" }],
  async run(_, { call }) {
    let read = 0;
    for (let n = 0; n < ${CALLS}; n++) read += (await call("read", { path: "src/part" + n + ".js" })).text.includes("-" + n + "-");
    return { text: String(read) };
  },
});
export default { name: "read-all", setup: () => ({ tools: [tool] }) };`;

const program = (source: string): Call => ["code", { source }];

/** One turn in which the model makes the calls, one a step, and then answers. Every call must succeed. */
async function play(
  harness: Installed,
  files: Files,
  calls: Call[],
  settings: Files = {},
  flags: string[] = [],
): Promise<Played> {
  const requests: ChatRequest[] = [];
  using server = mockServer((step, request) => {
    requests.push(request);
    return calls[step] ? { call: calls[step] } : { text: ["All done."] };
  });
  const { cwd, env } = workplace(harness, server, files);
  // Or the writing of new files to the disk would be timed too.
  await exec(["sync"], {});
  const argv = [...harness.command, ...harness.headless("Do the job."), "--json", "--max-steps", `${calls.length + 1}`];
  const events = (await exec([...argv, ...flags], { cwd, env: { ...env, ...settings } })).trim().split("\n");
  const entries = events.map((line) => JSON.parse(line).entry);
  const results = entries.flatMap((entry) => (entry?.kind === "result" && !entry.data.call.parent ? entry.data : []));
  const failed = results.find(({ status }) => status !== "ok");
  if (failed || results.length !== calls.length) throw new Error(`a call failed or was not made: ${failed?.text}`);
  return { cwd, requests, results };
}

function check(condition: unknown, problem: string): void {
  if (!condition) throw new Error(problem);
}

const programs = scenario({
  name: "programs",
  runs: 5,
  only: ["hearth"],
  metrics: {
    first: { label: "The first program, ms" },
    start: { label: "A later program, start to end, ms", target: { atMost: 10 } },
    calls: { label: "A program of 1,000 reads in turn, the first of a process, ms" },
    laterCalls: { label: "A later one, ms" },
    direct: { label: "The same reads through the gate with no program, ms" },
    added: { label: "What the program adds to those, ms", target: { atMost: 200 } },
  },
  async measure(harness) {
    const reads = `let read = 0;
      for (let n = 0; n < ${CALLS}; n++) read += (await tools.read({path: "src/part" + n + ".js"})).text.includes("-" + n + "-");
      return read`;
    const empty = range(STARTS + 1).map((number) => program(`return ${number}`));
    const long = range(4).map((number) => program(`${reads} + " in round ${number}"`));
    const { results } = await play(harness, sourceFiles(CALLS), [...empty, ...long], { HEARTH_CODE_CALLS: `${CALLS}` });
    const read = results.splice(empty.length);
    check(
      read.every(({ text }) => text.startsWith(`${CALLS} `)),
      "a program did not read every file",
    );
    const [first, ...times] = results.map(({ ms }) => ms);
    const start = median(times);
    const [calls, ...later] = read.map(({ ms }) => ms - start);
    const plain = await play(harness, { ...sourceFiles(CALLS), "mod.ts": READING_MOD }, [["read_all", {}]], {}, [
      "--mod",
      "mod.ts",
    ]);
    const [{ text = "", ms: direct = 0 } = {}] = plain.results;
    check(text === `${CALLS}`, "the tool did not read every file");
    return { first, start, calls, laterCalls: median(later), direct, added: (calls ?? 0) - direct };
  },
});

const collect = scenario({
  name: "collect",
  runs: 3,
  only: ["hearth"],
  metrics: {
    cold: { label: "collect on 50,000 files, the first query, ms", target: { atMost: 1000 } },
    warm: { label: "The same after an edit, the slowest of five queries, ms", target: { atMost: 200 } },
  },
  async measure(harness) {
    const mark = (round: number): string => `written${round}since`;
    const rounds = range(3).flatMap((round): Call[] => [
      ["write", { path: "README.md", content: `${mark(round)} ${NEEDLE}\n`.repeat(50) }],
      ...QUERIES.map((query): Call => ["collect", { query, limit: 8 + round }]),
    ]);
    const { results } = await play(harness, repository(REPOSITORY_FILES), [["collect", { query: NEEDLE }], ...rounds]);
    const warm = (round: number, query: number) => results[2 + round * (QUERIES.length + 1) + query];
    check(results[0]?.text.includes(NEEDLE), "the name was not found");
    check(
      range(3).every((round) => warm(round, 0)?.text.includes(mark(round))),
      "a result was stale",
    );
    const times = QUERIES.map((_, query) => median(range(3).map((round) => warm(round, query)?.ms ?? Number.NaN)));
    return { cold: results[0]?.ms, warm: Math.max(...times) };
  },
});

type Saving = "steps" | "programSteps" | "stepShare" | "tokens" | "programTokens" | "tokenShare" | "lastShare";

function savingMetrics(job: string): Record<Saving, Metric> {
  const share = { digits: 3, target: { atMost: 0.25 } };
  return {
    steps: { label: `${job} (scripted replies): steps call by call` },
    programSteps: { label: "Steps with one program" },
    stepShare: { label: "As a share", ...share },
    tokens: { label: "Tokens sent call by call" },
    programTokens: { label: "Tokens sent with one program" },
    tokenShare: { label: "As a share", ...share },
    lastShare: { label: "The share with a perfect cache, by the last request alone", ...share },
  };
}

function saving(byCalls: Played, byProgram: Played): Record<Saving, number> {
  const tokensOf = ({ requests }: Played): number[] =>
    requests.map(({ tools, messages }) => countTokens(JSON.stringify({ tools, messages })));
  const [long, short] = [tokensOf(byCalls), tokensOf(byProgram)];
  return {
    steps: long.length,
    programSteps: short.length,
    stepShare: short.length / long.length,
    tokens: sum(long),
    programTokens: sum(short),
    tokenShare: sum(short) / sum(long),
    lastShare: Math.max(...short) / Math.max(...long),
  };
}

/** Small files, of which the first `marked` end with `line`. */
function filesWith(count: number, marked: number, line: string): Files {
  const files = Object.entries(sourceFiles(count));
  return Object.fromEntries(files.map(([path, text], number) => [path, number < marked ? text + line : text]));
}

function checkFiles({ cwd }: Played, wanted: Files): void {
  for (const [path, text] of Object.entries(wanted)) {
    check(readFileSync(join(cwd, path), "utf8") === text, `${path} is not as it should be`);
  }
}

const rename = scenario({
  name: "rename",
  runs: 1,
  only: ["hearth"],
  metrics: savingMetrics(`Rename across ${RENAMED} files`),
  async measure(harness) {
    const using = (name: string): Files =>
      filesWith(2 * RENAMED, RENAMED, `import { ${name} } from "./invoice.js";\nexport default ${name}(1);\n`);
    const change = { old: OLD_NAME, new: NEW_NAME, all: true };
    // The cheapest way by single calls: no file is read before its edit.
    const edits = range(RENAMED).map((number): Call => ["edit", { path: sourcePath(number), ...change }]);
    const source = `const {files} = (await tools.collect({query: "${OLD_NAME}", limit: 100})).data;
return (await tools.patch({changes: files.map(({path, hash}) => ({path, hash, old: "${OLD_NAME}", new: "${NEW_NAME}", all: true}))})).data.summary`;
    const byCalls = await play(harness, using(OLD_NAME), [["search", { pattern: OLD_NAME }], ...edits]);
    const byProgram = await play(harness, using(OLD_NAME), [program(source)]);
    for (const played of [byCalls, byProgram]) checkFiles(played, using(NEW_NAME));
    return saving(byCalls, byProgram);
  },
});

const survey = scenario({
  name: "survey",
  runs: 1,
  only: ["hearth"],
  metrics: savingMetrics(`Survey of ${SURVEYED} files`),
  async measure(harness) {
    const files = sourceFiles(SURVEYED);
    // The job is to write down each file's length, which no search gives.
    const rows = Object.entries(files).map(([path, text]) => `${path} ${text.trimEnd().length}`);
    const content = rows.sort().join("\n");
    const reads = Object.keys(files).map((path): Call => ["read", { path }]);
    const source = `const {files} = (await tools.collect({paths: ["src"]})).data;
const rows = files.map(({path, excerpts}) => path + " " + excerpts[0].text.length);
return (await tools.write({path: "survey.txt", content: rows.sort().join("\\n")})).text`;
    const write: Call = ["write", { path: "survey.txt", content }];
    const byCalls = await play(harness, files, [["read", { path: "src" }], ...reads, write]);
    const byProgram = await play(harness, files, [program(source)]);
    for (const played of [byCalls, byProgram]) checkFiles(played, { ...files, "survey.txt": content });
    return saving(byCalls, byProgram);
  },
});

export const codeSuite: Suite = { prepare: async () => undefined, scenarios: [programs, collect, rename, survey] };
