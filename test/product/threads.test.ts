import { expect, test } from "bun:test";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { call, modelServer } from "../support/model-server.ts";
import { project, until } from "../support/program.ts";
import { entriesIn, expectExtends, jsonLines, lastText } from "../support/requests.ts";

const filesUnder = (folder: string) =>
  readdirSync(folder, { recursive: true, encoding: "utf8" }).map((name) => join(folder, name));

async function begin(run: ReturnType<typeof project>["run"], prompt: string, ...flags: string[]): Promise<string> {
  return jsonLines((await run(["-p", prompt, "--json", ...flags])).stdout).at(-1).thread;
}

test("-c continues this folder's latest thread, and --resume one by its prefix in its own folder", async () => {
  using server = modelServer((body) => (lastText(body) === "read it" ? call("read", { path: "mine" }) : "ok"));
  const { run } = project({ "sub/mine": "in sub" }, [server.url]);
  await begin(run, "here");
  const other = await begin(run, "there", "--cwd", "sub");
  await run(["-c", "-p", "again"]);
  expectExtends(server.requests[2], server.requests[0]);
  await run(["--resume", other.slice(0, 5).toUpperCase(), "-p", "read it"]);
  expectExtends(server.requests[3], server.requests[1]);
  expect(lastText(server.requests[4])).toContain("in sub");
});

test("search finds words across entries and treats syntax as text", async () => {
  using server = modelServer(["The flux_capacitor overheats (错误日志).", "Nothing."]);
  const { run } = project({}, [server.url]);
  const first = await begin(run, "why is the Café slow");
  await begin(run, "why not");
  const found = async (text: string) =>
    JSON.parse((await run(["threads", "search", text, "--json"])).stdout).map(({ id }: { id: string }) => id);
  for (const text of ["cafe overheat", "flux_capacitor", "误日", '"slow" ('])
    expect(await found(text)).toEqual([first]);
  expect(await found("why")).toHaveLength(2);
  for (const text of ["cafe nothing", "slow OR not", "text:*"]) expect(await found(text)).toEqual([]);
});

test("a fork goes on by itself, with the long outputs, after the original is deleted", async () => {
  using server = modelServer([call("bash", { command: "seq 50000" }), "counted", "forked"]);
  const { run } = project({}, [server.url]);
  const { stdout } = await run(["-p", "count", "--yes", "--json"]);
  const original = jsonLines(stdout).at(-1).thread;
  const fork = (await run(["threads", "fork", original])).stdout.trim();
  await run(["threads", "delete", original]);
  await run(["--resume", fork, "-p", "more"]);
  expectExtends(server.requests[2], server.requests[1]);
  const whole = await run(["threads", "output", fork, entriesIn(stdout, "result")[0].artifact]);
  expect(whole.stdout.trim().split("\n")).toHaveLength(50000);
});

test("files are owner-only, and a deleted thread leaves no byte behind", async () => {
  using server = modelServer(["kept", call("bash", { command: "yes xylophonic | head -n 30000" }), "marmalade"]);
  const { run, home } = project({}, [server.url]);
  await begin(run, "another thread");
  const thread = await begin(run, "quixotically", "--yes");
  await run(["config", "set", "model", "scripted"]);
  for (const path of filesUnder(home)) expect([path, statSync(path).mode & 0o077]).toEqual([path, 0]);
  const traces = () => {
    const bytes = filesUnder(home)
      .map((path) => (statSync(path).isFile() ? readFileSync(path, "latin1") : path))
      .join();
    return ["xylophonic", "marmalade", "quixotically", thread].filter((word) => bytes.includes(word));
  };
  expect(traces()).toHaveLength(4);
  await run(["threads", "delete", thread]);
  expect(traces()).toEqual([]);
  expect(JSON.parse((await run(["threads", "list", "--json"])).stdout)).toMatchObject([{ title: "another thread" }]);
});

test("export writes Markdown and JSONL, and never over a file", async () => {
  using server = modelServer([call("read", { path: "a.md" }), "It has a fence."]);
  const { run, cwd } = project({ "a.md": "```\ncode\n```\n", "taken.md": "mine" }, [server.url]);
  const thread = await begin(run, "read a.md");
  expect((await run(["threads", "export", thread])).stdout).toMatch(
    /## You\n\nread a\.md[\s\S]*````\n[\s\S]*It has a fence/,
  );
  await run(["threads", "export", thread, "out.jsonl"]);
  const kinds = jsonLines(readFileSync(join(cwd, "out.jsonl"), "utf8")).map((line) => line.kind);
  expect(kinds.slice(-6)).toEqual(["user", "assistant", "intent", "result", "assistant", "end"]);
  expect((await run(["threads", "export", thread, "-o", "taken.md"])).code).toBe(2);
  expect(readFileSync(join(cwd, "taken.md"), "utf8")).toBe("mine");
});

test("a running thread cannot be deleted or given other settings by another copy, and is free once its holder is killed", async () => {
  using server = modelServer([{ hang: true }, "after"]);
  const { run, start } = project({}, [server.url]);
  const holder = start(["-p", "first"]);
  await until(() => server.requests.length === 1);
  const [{ id }] = JSON.parse((await run(["threads", "--json"])).stdout);
  expect(await run(["threads", "delete", id])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`process ${holder.pid}`),
  });
  expect(await run(["-c", "-p", "second", "--deny", "bash"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("another deny setting"),
  });
  holder.kill("SIGKILL");
  await holder.exited;
  expect((await run(["-c", "-p", "third"])).stdout).toBe("after\n");
  expectExtends(server.requests[1], server.requests[0]);
});

test("copies that start together in a new home all get their threads stored", async () => {
  using server = modelServer(() => "ok", { slots: 2 });
  const { run } = project({}, [server.url]);
  const runs = await Promise.all(Array.from({ length: 6 }, (_, n) => run(["-p", `thread ${n}`])));
  expect(runs.map(({ stdout }) => stdout)).toEqual(Array(6).fill("ok\n"));
  expect(JSON.parse((await run(["threads", "--json"])).stdout)).toHaveLength(6);
});

test("a model key reaches neither commands nor the store", async () => {
  const key = "sk-test-0123456789abcdef";
  using server = modelServer([call("bash", { command: "env; cat copy" }), "ok"]);
  const { run, home } = project({ copy: key });
  const { stdout } = await run(["-p", "go", "--yes", "--json", "--base-url", server.url, "--api-key-env", "MY_KEY"], {
    env: { MY_KEY: key },
  });
  expect(lastText(server.requests[1])).not.toContain("MY_KEY=");
  expect(lastText(server.requests[1])).toContain("[hidden: MY_KEY]");
  expect(stdout + readFileSync(join(home, "threads.db"), "latin1")).not.toContain(key);
});
