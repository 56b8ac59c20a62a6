// Whatever else goes wrong, as a silence that runs out on a busy machine, these assertions hold.
import { expect, test } from "bun:test";
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { crew } from "../support/crew.ts";
import { type Body, call, modelServer, type Reply } from "../support/model-server.ts";
import { until } from "../support/program.ts";
import { scratch } from "../support/scratch.ts";
import { startTemporal } from "../support/temporal.ts";

const TASKS = Array.from({ length: 100 }, (_, at) => `t${at + 1}`);
/** Each comes when so many runs have reached the model. */
const KILLS = { worker: 20, server: 45, temporal: 70 };

const MARK = `cd "$(dirname "$0")"; echo "$1 $2 $WORKER" >> ledger
if [ "$3" = slowly ]; then until [ -e go ]; do sleep 0.02; done; fi; echo marked\n`;

/** Where each try at a task's side effect leaves a line. */
function ledger() {
  const folder = scratch({ "mark.sh": MARK, ledger: "" });
  const path = join(folder, "ledger");
  const lines = (task: string) =>
    readFileSync(path, "utf8")
      .split("\n")
      .map((line) => line.split(" "))
      .flatMap(([name, attempt, by]) => (name === task ? { attempt, by } : []));
  const marks = (task: string) => lines(task).filter(({ by }) => by !== "closed");
  const effects = (task: string) =>
    [...Map.groupBy(lines(task), ({ attempt }) => attempt).values()].flatMap(([first]) =>
      first.by === "closed" ? [] : first.attempt,
    );
  return {
    script: join(folder, "mark.sh"),
    marks,
    effects,
    letGo: () => writeFileSync(join(folder, "go"), ""),
    /** A command that lives on could make a no untrue, so what comes after the look does not count. */
    tookEffect(task: string, attempt: string) {
      appendFileSync(path, `${task} ${attempt} closed\n`);
      return effects(task).includes(attempt);
    },
  };
}

/** Leaves its mark and writes its file. It does either again only when it is told that this was not done, or is lost. */
function nextStep(task: string, messages: Body[], how: string): Reply {
  const isCall = (tool: string) => (message: Body) => message.tool_calls?.[0].function.name === tool;
  const isDone = (tool: string, undone: RegExp) => {
    const at = messages.findLastIndex(isCall(tool));
    return at >= 0 && !messages.slice(at + 1).some(({ content }) => undone.test(content));
  };
  const attempt = messages.filter(isCall("bash")).length + 1;
  if (!messages.some(isCall("write")) && !isDone("bash", /Not done|bash .* did not take effect/))
    return call("bash", { command: `sh $MARK ${task} ${attempt} ${how}` });
  if (!isDone("write", /Not done|write .* did not take effect|^- write/m))
    return call("write", { path: `${task}.txt`, content: `Work of ${task}\n` });
  return `${task} is done.`;
}

test("100 runs on three workers each end once, while a worker, the server and Temporal are killed", async () => {
  await using temporal = await startTemporal();
  await using c = await crew(temporal.address);
  const book = ledger();
  const file = join(scratch(), "tasks.jsonl");
  writeFileSync(file, TASKS.map((name) => JSON.stringify({ name, prompt: `Do task ${name}.` })).join("\n"));

  const begun: string[] = [];
  const kills: Promise<unknown>[] = [];
  const actions: Record<number, (task: string) => Promise<unknown>> = {
    async [KILLS.worker](task) {
      await until(() => book.marks(task).length > 0);
      await workers.find(({ name }) => name === book.marks(task)[0].by).end("SIGKILL");
      book.letGo();
    },
    async [KILLS.server]() {
      await c.endServer("SIGKILL");
      await c.startServer();
    },
    [KILLS.temporal]: () => temporal.restart("SIGKILL"),
  };
  using model = modelServer(
    ({ messages }) => {
      const [, task] = /Do task (t\d+)\./.exec(JSON.stringify(messages));
      const action = !begun.includes(task) && actions[begun.push(task)];
      if (action) kills.push(action(task));
      return nextStep(task, messages, task === begun[KILLS.worker - 1] ? "slowly" : "now");
    },
    { slots: 16 },
  );
  const workers = await Promise.all(
    ["one", "two", "three"].map((name) =>
      c.worker(name, {
        flags: ["--yes", "--sandbox", "off", "--slots", "2"],
        env: { HEARTH_ENGINES: JSON.stringify([model.url]), MARK: book.script, WORKER: name },
      }),
    ),
  );

  async function runBatch() {
    const batch = c.place.start(["fleet", "batch", file, "--remote", "--yes", "--json", "--cwd", c.cwd]);
    const [stdout, stderr, code] = await Promise.all([batch.stdout.text(), batch.stderr.text(), batch.exited]);
    if (!stdout) throw new Error(stderr);
    return { ...JSON.parse(stdout), code };
  }
  const entriesOf = async (thread: string) => (await c.call("thread.read", { thread })).entries;
  const kinds = (entries, wanted: string) => entries.flatMap(({ kind, data }) => (kind === wanted ? [data] : []));

  let summary = await runBatch();
  const answered: string[] = [];
  while (summary.totals.blocked > 0) {
    expect(summary).toMatchObject({ code: 3, totals: { finished: TASKS.length - summary.totals.blocked } });
    for (const { name, thread, outcome } of summary.tasks) {
      const ends = kinds(await entriesOf(thread), "end").length;
      if (outcome === "blocked") expect([name, ends, book.effects(name).length <= 1]).toEqual([name, 0, true]);
      else expect([name, ends, book.effects(name).length]).toEqual([name, 1, 1]);
    }
    for (const { id, member: asking, title } of (await c.call("fleet.inbox", {})).asks) {
      const { name } = summary.tasks.find(({ member }) => member === asking);
      const [, attempt] = /MARK t\d+ (\d+)/.exec(title) ?? [];
      const tookEffect = attempt && book.tookEffect(name, attempt);
      await c.call("fleet.answer", { ask: id, option: tookEffect ? "It took effect" : "It did not take effect" });
      answered.push(name);
    }
    summary = await runBatch();
  }

  expect(await Promise.all(kills)).toHaveLength(3);
  expect(answered).toContain(begun[KILLS.worker - 1]);
  expect(summary).toMatchObject({ code: 0, totals: { finished: TASKS.length } });
  expect(summary.tasks.map(({ name, branch }) => [name, branch])).toEqual(
    TASKS.map((name) => [name, `hearth/${name}`]),
  );
  expect(await c.call("thread.list", { limit: 1000 })).toHaveLength(TASKS.length);
  for (const { name, thread } of summary.tasks) {
    const entries = await entriesOf(thread);
    const attempts = book.marks(name).map(({ attempt }) => attempt);
    expect({
      name,
      numbers: entries.map(({ seq }) => seq),
      messages: kinds(entries, "user").map(({ text }) => text),
      ends: kinds(entries, "end").map(({ status, text }) => [status, text]),
      effects: book.effects(name).length,
      attempts,
    }).toEqual({
      name,
      numbers: entries.map((_, at) => at + 1),
      messages: [`Do task ${name}.`],
      ends: [["done", `${name} is done.`]],
      effects: 1,
      attempts: [...new Set(attempts)],
    });
  }
  const branches = TASKS.map((name) => `hearth/${name}`).sort();
  expect(c.git("branch --format='%(refname:short)'").split("\n")).toEqual([...branches, "main"]);
  const files = TASKS.toSorted().map((name) => `hearth/${name}:a.txt:one\nhearth/${name}:${name}.txt:Work of ${name}`);
  expect(c.git(`grep '' ${branches.join(" ")}`)).toBe(files.join("\n"));
  expect(await c.call("workers.runs", {})).toEqual([]);
  const isQuiet = async () =>
    /Total: 0\b/.test(await temporal.cli("workflow", "count", "-q", "ExecutionStatus='Running'"));
  while (!(await isQuiet())) await Bun.sleep(250);
}, 300_000);
