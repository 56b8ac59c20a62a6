import { describe, expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { call, modelServer } from "../support/model-server.ts";
import { program, project, until } from "../support/program.ts";
import { jsonLines, lastText } from "../support/requests.ts";

test("a turn reads, edits, runs and answers, with the answer alone on standard output", async () => {
  using server = modelServer([
    call("read", { path: "a.sh" }),
    call("edit", { path: "a.sh", old: "one", new: "two" }),
    call("bash", { command: "sh a.sh" }),
    "It prints two.",
  ]);
  const { cwd, run } = project({ "a.sh": "echo one\n" }, [server.url]);
  const { stdout, stderr, code } = await run(["-p", "change it", "--yes"]);
  expect([stdout, code]).toEqual(["It prints two.\n", 0]);
  expect(stderr).toContain("edit a.sh");
  expect(readFileSync(join(cwd, "a.sh"), "utf8")).toBe("echo two\n");
  expect(lastText(server.requests[3]).trim()).toBe("two");
});

test("--json prints events and then the receipt, which --receipt also gets", async () => {
  using server = modelServer([call("read", { path: "." }), { reasoning: "hm", text: "Empty." }]);
  const { cwd, run } = project({}, [server.url]);
  const lines = jsonLines((await run(["-p", "--json", "look", "--receipt", "r.json"])).stdout);
  const usage = { input: expect.any(Number), cached: 0, output: 14 };
  expect(lines.at(-1)).toEqual({
    type: "result",
    status: "done",
    thread: lines[0].thread,
    text: "Empty.",
    steps: 2,
    refused: 0,
    usage,
  });
  expect(JSON.parse(readFileSync(join(cwd, "r.json"), "utf8"))).toEqual(lines.at(-1));
  expect(lines.filter((event) => event.type === "reasoning").map((event) => event.text)).toEqual(["hm"]);
  const { use } = lines.findLast((event) => event.type === "window");
  expect(use.parts.map((part: { name: string }) => part.name)).toContainValues(["system", "tools", "tool results"]);
});

test("a call that would ask is refused, the flag is named, and the turn ends as stopped", async () => {
  using server = modelServer([call("write", { path: "a.txt", content: "x" }), "I could not."]);
  const { cwd, run } = project({}, [server.url]);
  const { stdout, stderr, code } = await run(["-p", "write", "--json"]);
  expect(code).toBe(3);
  expect(jsonLines(stdout).at(-1)).toMatchObject({
    status: "stopped",
    refused: 1,
    text: "I could not.",
    error: { code: "refused" },
  });
  expect(stderr).toContain("--yes");
  expect(lastText(server.requests[1])).toContain("Refused");
  expect(existsSync(join(cwd, "a.txt"))).toBe(false);
});

test.each([
  [["--mode", "plan", "--yes"], call("bash", { command: "touch made" })],
  [["--mode", "plan", "--yes"], call("use", { tool: "write", args: { path: "made", content: "x" } })],
  [["--mode", "chat", "--yes"], call("write", { path: "made", content: "x" })],
  [["--deny", "bash(touch *)", "--yes"], call("bash", { command: "true && touch made" })],
  [["--yes"], call("write", { path: "../made", content: "x" })],
])("%j changes nothing", async (flags, reply) => {
  using server = modelServer([reply, "No."]);
  const { cwd, run } = project({ "in/a": "" }, [server.url]);
  await run(["-p", "go", "--cwd", "in", ...flags]);
  expect(lastText(server.requests[1])).toContain("Refused");
  expect([existsSync(join(cwd, "made")), existsSync(join(cwd, "in/made"))]).toEqual([false, false]);
});

test("--max-steps stops the turn", async () => {
  using server = modelServer((_, index) => call("read", { path: `f${index}` }));
  const { stdout, code } = await project({}, [server.url]).run(["-p", "go", "--max-steps=3", "--json"]);
  expect([code, server.requests.length, jsonLines(stdout).at(-1).error.code]).toEqual([3, 3, "max_steps"]);
});

test("piped input is added to the prompt, and a silent one is not waited for", async () => {
  using server = modelServer(() => "ok");
  const { run } = project({}, [server.url]);
  await run(["-p", "explain"], { stdin: new Blob(["\ufeffline 1\r\nline 2"]) });
  expect(lastText(server.requests[0])).toEndWith("explain\n\nline 1\nline 2");
  expect((await run(["-p", "hello"], { stdin: "pipe" })).stdout).toBe("ok\n");
});

test("an attached image reaches the model", async () => {
  using server = modelServer(["a dot"], { vision: true });
  const gif = Buffer.from("R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw==", "base64");
  await project({ dot: gif }, [server.url]).run(["-p", "what is it", "--image", "dot"]);
  expect(JSON.stringify(server.requests[0])).toContain(`data:image/gif;base64,${gif.toString("base64")}`);
});

test("an interrupt ends the run with 130 and keeps what had been said", async () => {
  using server = modelServer([{ text: "Half a thought", hang: true }, "Done."]);
  const { start, run } = project({}, [server.url]);
  const child = start(["-p", "go", "--json"]);
  let stdout = "";
  for await (const bytes of child.stdout) {
    const seen = stdout.includes("thought");
    stdout += Buffer.from(bytes);
    if (!seen && stdout.includes("thought")) child.kill("SIGINT");
  }
  expect([await child.exited, jsonLines(stdout).at(-1).status]).toEqual([130, "interrupted"]);
  await run(["-c", "-p", "go on"]);
  expect(server.requests[1].messages.at(-2)).toMatchObject({ role: "assistant", content: "Half a thought" });
});

test("the demo fixes a failing test and says that its model is scripted", async () => {
  const { run, home } = project();
  const { stdout, stderr, code } = await run(["--demo", "-p"]);
  expect([code, existsSync(join(home, "threads.db"))]).toEqual([0, false]);
  expect(stdout).toContain("both checks pass");
  expect(stderr).toContain("scripted");
});

test("help is short, a command has its own, and a sentence that starts with help is a prompt", async () => {
  using server = modelServer(["Gladly."]);
  const { run } = project({}, [server.url]);
  const lines = ["--help", "help", "fleet --help", "fleet spawn -h", "help serve", "help me", "-p help"];
  const [top, word, group, verb, serve, sentence, prompt] = await Promise.all(
    lines.map((line) => run(line.split(" "))),
  );
  expect(top.stdout.split("\n").length).toBeLessThan(55);
  expect(top.stdout).toMatch(/Commands:.* fleet,.*--model ID.*--trust/s);
  expect(word).toEqual(top);
  expect(group.stdout).toMatch(/hearth fleet spawn.*--worktree.*hearth fleet wait/s);
  expect(group.stdout).not.toContain("hearth threads");
  expect(verb.stdout.match(/hearth fleet \w+/g)).toEqual(["hearth fleet spawn"]);
  expect(serve.stdout).toContain("--port N");
  expect(sentence.stderr).toContain("needs a terminal");
  expect(prompt.stdout).toBe("Gladly.\n");
});

test("doctor names the fix for a missing engine, and passes with one", async () => {
  const without = await project().run(["doctor"]);
  expect([without.code, without.stdout]).toEqual([1, expect.stringContaining("llama-server")]);
  using server = modelServer([]);
  expect((await project({}, [server.url]).run(["doctor"])).code).toBe(0);
});

describe("bad input gets one line and its exit code", () => {
  test.each([
    [["--modle", "x"], 2, "Did you mean --model?"],
    [["-p", "x", "--model"], 2, "--model needs a value"],
    [["-p", "x", "--context", "lots"], 2, "--context must be a whole number"],
    [["-p", "x", "--base-url", "http://me:secret@localhost"], 2, "//…@localhost"],
    [["-p", "x", "--allow", "bash(("], 2, "--allow"],
    [["-p", "x", "--model", "nope"], 2, "scripted"],
    [["-p", "x", "--system-prompt-file", "gone.md"], 2, "there is no file gone.md"],
    [["-p", "x", "--cwd", "gone"], 2, "There is no folder"],
    [["-p", "x", "--resume", "zzz"], 2, 'No thread has the id "zzz"'],
    [["-c", "-p", "x"], 2, "no thread to continue"],
    [["-p"], 2, "Give a prompt"],
    [["hello"], 2, "needs a terminal"],
    [["threads", "shwo"], 2, 'Did you mean "threads show"?'],
    [["thread", "list"], 2, 'There is no command "thread"'],
    [["-p", "x", "--cwd", "/dev/null/x"], 2, "There is no folder"],
    [["threads", "show"], 2, "Usage: hearth threads show ID"],
  ])("%j", async (args, expected, text) => {
    using server = modelServer([]);
    const { stdout, stderr, code } = await project({}, [server.url]).run(args);
    expect([code, stdout, stderr.trimEnd().split("\n").length]).toEqual([expected, "", 1]);
    expect(stderr).toContain(text);
  });

  test("a dead URL, with the message kept", async () => {
    const server = modelServer([]);
    server[Symbol.dispose]();
    const { run } = project();
    const { stderr, code } = await run(["-p", "precious words", "--base-url", server.url]);
    expect([code, stderr.trimEnd().split("\n").length]).toEqual([1, 1]);
    expect(stderr).toContain(server.url);
    expect((await run(["threads", "search", "precious"])).stdout).toContain("precious words");
  });

  test("a closed pipe", async () => {
    using server = modelServer(async () => {
      await until(() => existsSync(join(cwd, "closed")));
      return "the answer";
    });
    const { cwd, env, run } = project({}, [server.url]);
    const script = 'set -o pipefail; "$0" -p go </dev/null | { exec <&-; touch closed; }';
    const child = Bun.spawn(["bash", "-c", script, program()], { cwd, env, stderr: "pipe" });
    expect([await child.exited, await child.stderr.text()]).toEqual([
      1,
      expect.stringMatching(/^hearth: Standard output was closed.*\n$/),
    ]);
    expect((await run(["threads", "search", "answer"])).stdout).toContain("the answer");
  });

  const canMount =
    process.platform === "linux" && Bun.spawnSync(["unshare", "-rm", "mount", "-t", "tmpfs", "none", "/tmp"]).success;
  test.skipIf(!canMount)("a full disk (needs a mount namespace for a small file system)", async () => {
    using server = modelServer(["first answer", Array.from({ length: 90_000 }, (_, n) => n).join(","), "third answer"]);
    const { cwd, env } = project({}, [server.url]);
    const script = `mount -t tmpfs -o size=900k none "$HEARTH_HOME" && "$0" -p one && head -c 500000 /dev/zero >"$HEARTH_HOME/fill"
      "$0" -c -p two; echo "exit $?"; rm "$HEARTH_HOME/fill"; "$0" -c -p three`;
    const child = Bun.spawn(["unshare", "-rm", "sh", "-c", script, program()], { cwd, env, stderr: "pipe" });
    expect(await child.stdout.text()).toBe("first answer\nexit 1\nthird answer\n");
    expect(await child.stderr.text()).toMatch(/^hearth: The disk is full.*\n$/);
    const said = server.requests[2].messages.map((message: { content: string }) => message.content);
    expect(said).toContainValues(["first answer", "two", "three"]);
  });
});

test.each([["--nonsense"], ["--system-prompt-file=gone"], ["--receipt=gone/r.json"]])(
  "--json ends with a receipt after %s",
  async (flag) => {
    const { stdout, code } = await project().run(["-p", "x", "--json", flag]);
    expect([code, ...jsonLines(stdout)]).toMatchObject([
      2,
      { type: "result", status: "failed", error: { code: "usage" } },
    ]);
  },
);

test("an interrupt while input is awaited still gives a receipt", async () => {
  const { start, cwd } = project();
  const child = start(["-p", "-", "--receipt", "r.json"], { stdin: "pipe" });
  await until(() => existsSync(join(cwd, "r.json")));
  child.kill("SIGTERM");
  expect([await child.exited, JSON.parse(readFileSync(join(cwd, "r.json"), "utf8")).status]).toEqual([
    130,
    "interrupted",
  ]);
});

test("a path that cannot exist is the call's error, not the turn's", async () => {
  using server = modelServer([
    call("write", { path: "a.txt/b/c", content: "" }),
    call("read", { path: `${"x".repeat(300)}/y` }),
    "ok",
  ]);
  expect((await project({ "a.txt": "" }, [server.url]).run(["-p", "go", "--yes"])).stdout).toBe("ok\n");
});

test("a job that ends with the run is reported to the user, and to the model on resume", async () => {
  using server = modelServer([call("bash", { command: "sleep 999", background: true }), "ok", "ok"]);
  const { run } = project({}, [server.url]);
  expect((await run(["-p", "go", "--yes"])).stderr).toContain("ended because Hearth exited");
  await run(["-c", "-p", "again"]);
  expect(lastText(server.requests[2])).toContain("ended because Hearth exited");
});

test("a made-up absolute path means the project's file, except to write, and a real outside path stays outside", async () => {
  const outside = project().cwd;
  const calls: [string, unknown][] = [
    ["edit", { path: "/path/to/src/a.js", old: "one", new: "two" }],
    ["read", { path: "/home/nobody-here/app/src/a.js" }],
    ["read", { path: join(outside, "src/a.js") }],
    ["write", { path: "/path/to/src/a.js", content: "" }],
  ];
  using server = modelServer([{ calls }, "ok"]);
  await project({ "src/a.js": "one\n", "a.js": "another" }, [server.url]).run(["-p", "go", "--yes"]);
  const told = server.requests[1].messages.slice(-3).map(({ content }: { content: string }) => content.slice(0, 7));
  expect(told).toEqual(["two\n", "Refused", "Refused"]);
});

test("a small model's guesses get what it needs: the project's names, and all of a short file", async () => {
  const calls: [string, unknown][] = [
    ["read", { path: "a\0.js", offset: 0 }],
    ["read", { path: "/path/to/your/project/main.py" }],
    ["read", { path: "a.js", offset: 0, limit: 1 }],
    ["read", { path: "a.js", offset: 1, limit: 1 }],
  ];
  using server = modelServer([{ calls }, "ok"]);
  const { run } = project({ "src/b.js": "", "a.js": "one\ntwo\n", "key.pem": "", ".hidden": "" }, [server.url]);
  await run(["-p", "go"]);
  expect(server.requests[1].messages.slice(-3).map(({ content }) => content)).toEqual([
    "main.py does not exist. The project has: a.js, src/",
    "one\ntwo\n",
    "one\n[Lines 1-1 of 2. Go on with offset=2.]",
  ]);
});
