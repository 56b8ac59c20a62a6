import { describe, expect, test } from "bun:test";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import * as fc from "fast-check";
import { checkPlugin } from "../../src/plugins/check/index.ts";
import { filesPlugin } from "../../src/plugins/files/index.ts";
import { shellPlugin } from "../../src/plugins/shell/index.ts";
import { undoPlugin } from "../../src/plugins/undo/index.ts";
import { usePlugin } from "../../src/plugins/use/index.ts";
import { disk } from "../../src/workspace/disk.ts";
import { attend } from "../support/host.ts";
import { call, modelServer, type Reply } from "../support/model-server.ts";
import { project, until } from "../support/program.ts";
import { scratch } from "../support/scratch.ts";

const PLUGINS = [filesPlugin, shellPlugin, usePlugin, undoPlugin, checkPlugin];
const bash = (command: string) => call("bash", { command });
const write = (path: string, content: string) => call("write", { path, content });
const edit = (path: string, old: string, text: string) => call("edit", { path, old, new: text });

/** Every name under a folder, with its mode and its bytes or target. */
function tree(folder: string, prefix = ""): Record<string, string> {
  const entries = fs.readdirSync(folder).flatMap((name) => {
    const path = join(folder, name);
    const stats = fs.lstatSync(path);
    const mode = stats.mode.toString(8);
    if (stats.isDirectory()) return [[prefix + name, mode], ...Object.entries(tree(path, `${prefix}${name}/`))];
    return [[prefix + name, stats.isFile() ? `${mode} ${fs.readFileSync(path, "latin1")}` : fs.readlinkSync(path)]];
  });
  return Object.fromEntries(entries);
}

function sh(cwd: string, command: string): void {
  const env = { PATH: process.env.PATH, HOME: scratch({ ".gitconfig": "[user]\nname = t\nemail = t@example.com\n" }) };
  const { success, stderr } = Bun.spawnSync(["sh", "-ec", command], { cwd, env });
  if (!success) throw new Error(stderr.toString());
}

/** A thread whose model follows the steps of each turn. A function among them is the user, busy while it generates. */
async function session(files: Record<string, string | Uint8Array> = {}, { cwd = scratch(files), ...more } = {}) {
  const steps: (Reply | (() => unknown))[] = [];
  const server = modelServer(async () => {
    while (typeof steps[0] === "function") await steps.shift()();
    return steps.shift() ?? "Done.";
  });
  const open = await attend(PLUGINS, server.url, { cwd, options: { yes: true }, ...more });
  const entries = async () => (await open.host.call("thread.read", { thread: open.thread })).entries;
  const begin = async (text: string, ...script) => {
    const before = (await entries()).length;
    steps.push(...script);
    await open.send(text);
    return () => until(async () => (await entries()).slice(before).some(({ kind }) => kind === "end"));
  };
  return {
    ...open,
    server,
    entries,
    begin,
    turn: async (text: string, ...script) => (await begin(text, ...script))(),
    run(line: string, thread = open.thread) {
      const [name, ...words] = line.slice(1).split(" ");
      return open.host.call("command.run", { thread, name, text: words.join(" ") });
    },
    read: (name: string) => fs.readFileSync(join(cwd, name), "utf8"),
    has: (name: string) => fs.existsSync(join(cwd, name)),
    put(name: string, text: string) {
      fs.mkdirSync(dirname(join(cwd, name)), { recursive: true });
      fs.writeFileSync(join(cwd, name), text);
    },
    told: () => JSON.stringify(server.requests.at(-1).messages),
    async [Symbol.asyncDispose]() {
      await open.host.close();
      server[Symbol.dispose]();
    },
  };
}

describe("what a checkpoint holds", () => {
  test("bytes, modes, links, folders and odd names come back exactly, and go again with /redo", async () => {
    const odd = ['-rf "q"\n\ttab', "ünï/😀 *?[x].txt", "back\\slash"];
    await using s = await session({
      ...Object.fromEntries(odd.map((name) => [`odd/${name}`, name])),
      binary: Uint8Array.of(0, 255, 13, 10),
      "run.sh": "x",
      private: "x",
      "becomes-file/a": "x",
      "becomes-folder": "x",
      "becomes-link": "x",
    });
    sh(s.cwd, "chmod 755 run.sh; chmod 600 private; ln -s nowhere link; ln -s binary alias; mkdir -m 710 empty stays");
    const before = tree(s.cwd);
    const script = `rm -r odd private empty becomes-* alias; echo >> binary; chmod 644 run.sh; ln -sfn other link
      echo > becomes-file; mkdir -p becomes-folder/x new/deep; ln -s binary becomes-link; echo > alias; echo > stays/f`;
    await s.turn("go", bash(script), write("made/by/tool.txt", "x"));
    const after = tree(s.cwd);
    expect(after).toContainKeys(["made/by/tool.txt", "becomes-folder/x"]);
    const { diff } = await s.run("/diff");
    for (const part of ["mode 755 → 644", "+link to other", "binary: 4 → 5 bytes"]) expect(diff).toContain(part);
    expect((await s.run("/undo")).text).not.toMatch(/Left alone|Could not/);
    expect(tree(s.cwd)).toEqual(before);
    await s.run("/redo");
    expect(tree(s.cwd)).toEqual(after);
  });

  test("in a subfolder of a repository, with a nested one: git's files are untouched and its programs never run", async () => {
    const root = scratch({
      ".gitignore": "*.log\n",
      "app/crlf.txt": "a\r\nb\n",
      "app/x.log": "",
      "app/in/own.log": "1",
    });
    const ran = join(scratch(), "ran");
    sh(
      root,
      "git init -q app/in; git -C app/in add .; git -C app/in commit -qm a; git init -q; git add .; git commit -qm a",
    );
    const settings = ["core.fsmonitor", "filter.x.clean", "filter.x.smudge"].map(
      (key) => `git config ${key} 'touch ${ran}'`,
    );
    sh(root, `echo '* filter=x text=auto' > .gitattributes; git config core.autocrlf true; ${settings.join(";")}`);
    const before = tree(root);
    await using s = await session({}, { cwd: join(root, "app") });
    const held = ["crlf.txt", "x.log", "in/own.log", "in"].filter((name) =>
      disk.checkpointed([join(s.cwd, name)], s.cwd),
    );
    expect(held).toEqual(["crlf.txt", "in/own.log"]);
    await s.turn("go", bash("rm crlf.txt in/own.log"));
    expect(s.has("crlf.txt")).toBe(false);
    await s.run("/undo");
    expect(tree(root)).toEqual(before);
    expect(fs.existsSync(ran)).toBe(false);
  });

  test("file tools are covered on ignored, secret and outside files, which stay private", async () => {
    const outside = join(scratch({ notes: "old" }), "notes");
    await using s = await session({ ".gitignore": ".env\nout\n", ".env": "KEY=hunter2\n" });
    const before = tree(s.cwd);
    const script = [
      edit(".env", "KEY", "PASS"),
      edit(outside, "old", "new"),
      write("out/a", "1"),
      bash("echo 2 >> out/a"),
    ];
    const ended = await s.begin("go", ...script);
    await s.answer("once");
    await s.answer("once");
    await ended();
    expect((await s.run("/diff")).diff).toContain("+PASS=hunter2");
    await s.run("/undo files");
    expect(tree(s.cwd)).toEqual(before);
    expect(fs.readFileSync(outside, "utf8")).toBe("old");
    await s.turn("next");
    expect(s.told()).not.toContain("hunter2");
    const folder = join(s.home, "undo");
    for (const name of ["", ...fs.readdirSync(folder)]) expect(fs.statSync(join(folder, name)).mode & 0o77).toBe(0);
  });

  test("ignored files that a command names come back, and names cannot reorder the report", async () => {
    await using s = await session({
      ".gitignore": "*.db\ndata\n",
      "a.db": "1",
      "b.db": "2",
      "c.db": "3",
      "data/d": "4",
    });
    const before = tree(s.cwd);
    await s.turn("go", bash("echo > a.db; cp .gitignore b.db; mv c.db moved; rm data/d; echo x > 'e\u202Etxt'"));
    const shown = JSON.stringify([await s.run("/diff"), await s.run("/undo")]);
    expect(tree(s.cwd)).toEqual(before);
    expect(shown).toContain("Restored: a.db, b.db, c.db, data/d");
    expect(shown).toContain("e<U+202E>txt");
    expect(shown).not.toContain("\u202E");
  });

  test("what was ignored, too large or moved in from there is never removed as the turn's own", async () => {
    await using s = await session({
      ".gitignore": "data\n*.db\n",
      "data/deep/a": "1",
      "a.db": "2",
      "b.db": "3",
      big: "",
      c: "4",
    });
    fs.truncateSync(join(s.cwd, "big"), 17 * 2 ** 20);
    expect(disk.checkpointed([join(s.cwd, "big")], s.cwd)).toBe(false);
    await Bun.sleep(50);
    await s.turn(
      "go",
      bash(
        "echo c > .gitignore; echo 5 > c; mv $(echo b.db) moved; echo small > big; head -c 17000000 /dev/zero > huge",
      ),
    );
    const { text } = await s.run("/undo");
    expect(["data/deep/a", "a.db", "moved", "big", "c"].map(s.read)).toEqual(["1", "2", "3", "small\n", "4"]);
    expect(s.has("huge")).toBe(true);
    expect(text).toContain("no checkpoint holds them: b.db, big, huge");
    expect(text).toContain("may not be the turn's own: moved");
  });

  test("a nested call, and what the check rewrites, belong to the turn", async () => {
    await using s = await session({ a: "1" }, { options: { yes: true, check: "echo formatted >> a; touch report" } });
    const before = tree(s.cwd);
    await s.turn("go", call("use", { tool: "edit", args: { path: "a", old: "1", new: "2" } }));
    expect(s.read("a")).toBe("2formatted\n");
    await s.run("/undo");
    expect(tree(s.cwd)).toEqual(before);
  });

  test("a read-only turn takes no checkpoint", async () => {
    await using s = await session({ a: "1" });
    await s.turn("look", call("read", { path: "a" }), bash("cat a"));
    expect(fs.existsSync(join(s.home, "undo"))).toBe(false);
  });

  test("without a checkpoint, only a call that a person approved runs", async () => {
    await using s = await session({}, { home: scratch({ undo: "in the way" }), options: { allow: ["edit(a)"] } });
    const ended = await s.begin("go", write("a", "1"), write("b", "2"));
    await s.answer("once");
    await ended();
    expect([s.has("a"), s.has("b")]).toEqual([false, true]);
    expect(s.told()).toContain("Not run, because no checkpoint could be taken");
    expect(JSON.stringify(await s.entries())).toContain("this call cannot be undone");
  });
});

describe("the user's edits", () => {
  test("survive from before, during and after the turn, merged or named", async () => {
    const lines = "1\n2\n3\n4\n5\n6\n7\n";
    await using s = await session({ merged: lines, clash: "a\n", deleted: "a\n", asked: "a\n" }, { options: {} });
    const generating = () => s.put("merged", s.read("merged").replace("3", "user"));
    const command = "echo 8 >> merged; echo b | tee clash deleted made; mkdir new; touch new/a";
    const ended = await s.begin("go", edit("merged", "1", "one"), generating, bash(command));
    await s.answer("once");
    await until(() => s.view.questions.length > 0);
    s.put("asked", "user\n");
    await s.answer("once");
    await ended();
    expect((await s.run("/diff")).diff).not.toContain("+user");
    s.put("merged", s.read("merged").replace("5", "later"));
    for (const name of ["clash", "made", "new/mine"]) s.put(name, "user\n");
    fs.rmSync(join(s.cwd, "deleted"));
    const edited = tree(s.cwd);

    const { text } = await s.run("/undo");
    expect(s.read("merged")).toBe("1\n2\nuser\n4\nlater\n6\n7\n");
    expect(["clash", "made", "asked", "new/mine"].map(s.read)).toEqual(Array(4).fill("user\n"));
    expect([s.has("deleted"), s.has("new/a")]).toEqual([false, false]);
    expect(text).toContain("you changed them since: clash, deleted, made");
    await s.run("/redo");
    await s.run("/undo force");
    expect([s.read("clash"), s.has("made")]).toEqual(["a\n", false]);
    await s.run("/redo");
    expect(tree(s.cwd)).toEqual(edited);
  });

  test("nothing is written through a link that appeared since", async () => {
    const elsewhere = scratch({ changed: "new", target: "new" });
    await using s = await session({ "d/changed": "old", "d/gone": "old", f: "old" });
    await s.turn("go", bash("rm d/gone; printf new | tee d/changed f"));
    sh(s.cwd, `rm -r d f; ln -s ${elsewhere} d; ln -s ${elsewhere}/target f`);
    const before = tree(elsewhere);
    expect((await s.run("/undo")).text).toContain("d/gone (a link has taken the place of its folder)");
    await s.run("/redo");
    await s.run("/undo force");
    expect(tree(elsewhere)).toEqual(before);
  });

  test("two Hearths in one workspace each undo their own work, and /diff shows a running command's", async () => {
    await using one = await session({ a: "0", b: "0", c: "0" });
    await using two = await session({}, { cwd: one.cwd, home: one.home });
    const gate = join(scratch(), "open");
    const ended = await one.begin(
      "slow",
      bash(`sh -c 'printf 1 > a; until [ -e "$0" ]; do sleep 0.02; done' "$(echo ${gate})"`),
    );
    await until(() => one.read("a") === "1");
    expect((await one.run("/diff")).diff).toContain("+1");
    await two.turn("quick", edit("b", "0", "2"), bash("touch c"));
    fs.writeFileSync(gate, "");
    await ended();
    await one.run("/undo");
    expect(["a", "b"].map(one.read)).toEqual(["0", "2"]);
    await two.run("/undo");
    expect(["a", "b"].map(one.read)).toEqual(["0", "0"]);
  });

  test("random turns, edits, undos and redos lose none of them, and undo then redo changes nothing", async () => {
    const names = ["a", "d/b", "d/e/c"];
    const kinds = [
      "tool",
      "command",
      "remove",
      "user",
      "during",
      "undo",
      "undo files",
      "undo conversation",
      "redo",
      "both ways",
    ];
    const action = fc.record({ kind: fc.constantFrom(...kinds), name: fc.constantFrom(...names), line: fc.nat(7) });
    const property = fc.asyncProperty(fc.array(action, { minLength: 16, maxLength: 24 }), async (actions) => {
      const start = "0\n1\n2\n3\n4\n5\n6\n7\n";
      await using s = await session({ a: start, "d/b": start });
      const everything = () => Object.values(tree(s.cwd)).join();
      const marks = () => everything().match(/user\d+;/g) ?? [];
      for (const [index, { kind, name, line }] of actions.entries()) {
        const marked = (mark: string) => {
          const lines = (s.has(name) ? s.read(name) : start).split("\n");
          return lines.with(line, `${lines[line]} ${mark}${index};`).join("\n");
        };
        const byUser = () => s.put(name, marked("user"));
        const command = () => bash(`mkdir -p ${dirname(name)}; printf '${marked("agent")}' > ${name}`);
        const before = marks();
        if (kind === "tool") await s.turn(kind, call("read", { path: name }), write(name, marked("agent")));
        else if (kind === "command") await s.turn(kind, command());
        else if (kind === "user") byUser();
        else if (kind === "during") await s.turn(kind, command(), byUser, bash(`touch made${index}`));
        else if (kind === "remove") {
          if (!s.has(name) || !s.read(name).includes("user")) await s.turn(kind, bash(`rm -f ${name}`));
        } else if (kind === "both ways") {
          const state = async () => [tree(s.cwd), (await s.run("/rewind")).choices];
          const was = await state();
          if (!(await s.run("/undo")).text.includes("nothing to undo")) await s.run("/redo");
          expect(await state()).toEqual(was);
        } else await s.run(`/${kind}`);
        expect(marks()).toEqual(expect.arrayContaining(before));
      }
      const kept = marks();
      while (!(await s.run("/undo")).text.includes("nothing to undo"));
      expect(marks()).toEqual(kept);
      for (const file of Object.values(tree(s.cwd))) if (kept.length === 0) expect(file).not.toContain("agent");
      expect(Object.keys(tree(s.cwd)).filter((name) => name.startsWith("made"))).toEqual([]);
    });
    await fc.assert(property, { seed: 4, numRuns: Number(process.env.UNDO_RUNS ?? 8), endOnFailure: true });
  });
});

describe("moving through a thread", () => {
  test("/undo, /rewind and /redo go turn by turn, and the model sees the conversation as it stands", async () => {
    await using s = await session({ f: "0" });
    expect((await s.run("/undo")).text).toBe("There is nothing to undo.");
    for (const n of [1, 2, 3]) await s.turn(`message ${n}`, edit("f", `${n - 1}`, `${n}`));
    expect((await s.run("/diff 2")).diff).toMatch(/^-1$.*^\+2$/ms);
    await expect(s.run("/diff 4")).rejects.toThrow("There is no turn 4");
    await expect(s.run("/undo fiels")).rejects.toThrow('"fiels" is not understood');
    expect([(await s.run("/undo")).draft, s.read("f")]).toEqual(["message 3", "2"]);
    const turns = (await s.run("/rewind")).choices;
    expect(turns.map(({ label }) => label)).toEqual(["2. message 2", "1. message 1"]);
    const [both] = (await s.run(turns[1].command)).choices;
    expect([(await s.run(both.command)).draft, s.read("f")]).toEqual(["message 1", "0"]);
    await s.run("/redo");
    expect(s.read("f")).toBe("2");
    await s.run("/redo");
    expect([s.read("f"), (await s.run("/redo")).text]).toEqual(["3", "There is nothing to redo."]);
    await s.run("/undo");
    await s.turn("another way");
    expect(s.told()).toContain("message 2");
    expect(s.told()).not.toMatch(/message 3|The user/);
    expect((await s.run("/redo")).text).toContain("/redo files");
    await s.run("/redo files");
    expect(s.read("f")).toBe("3");
  });

  test("files and conversation move apart, and the model is told", async () => {
    await using s = await session({ f: "old" });
    await s.turn("first", edit("f", "old", "new"));
    expect((await s.run("/undo files")).draft).toBeUndefined();
    await s.turn("second", write("f", "blind"), write("g", "1"));
    expect(s.told()).toContain("The user undid changes that you made to: f.");
    expect(s.told()).toContain("f has changed since you last read it");
    await s.run("/undo conversation");
    await s.turn("third");
    expect(s.told()).toContain("kept its changes to: g.");
    expect(s.told()).not.toContain("second");
    await s.run("/undo files");
    expect([s.read("f"), s.has("g")]).toEqual(["old", false]);
  });

  test("deleting a thread erases what it wrote from the store, but not from under a fork or another thread", async () => {
    await using s = await session({ f: "0" });
    await using other = await session({}, { cwd: s.cwd, home: s.home });
    await other.turn("other", bash("touch other"));
    // Random text does not compress, so it can be found in the store's bytes.
    const secret = crypto.getRandomValues(new Uint8Array(24)).toHex();
    const needle = Bun.zstdCompressSync(secret, { level: 1 }).toString("latin1");
    const stored = () =>
      Object.values(tree(join(s.home, "undo")))
        .join()
        .includes(needle);
    await s.turn("go", bash(`printf ${secret} > f`));
    const fork = await s.host.call("thread.fork", { thread: s.thread });
    await s.host.call("thread.delete", { thread: s.thread });
    await s.host.call("thread.open", { cwd: s.cwd, thread: fork.id, attended: true });
    await s.run("/undo", fork.id);
    expect([s.read("f"), stored()]).toEqual(["0", true]);
    await s.host.call("thread.delete", { thread: fork.id });
    expect(stored()).toBe(false);
    await other.turn("again", bash("rm f"));
    await other.run("/rewind 1 files");
    expect([s.read("f"), s.has("other")]).toEqual(["0", false]);
  });

  test("the first copy of a large workspace is announced, and no later one", async () => {
    await using s = await session(Object.fromEntries(Array.from({ length: 2000 }, (_, at) => [`f${at}`, ""])));
    const told: string[] = [];
    s.host.subscribe((event) => void (event.type === "toast" && told.push(event.text)));
    await s.turn("go", bash("touch a"), bash("touch b"));
    expect(told).toEqual([expect.stringMatching(/^Copying 2000 files and folders/)]);
  });

  test("deleting a thread that has changed no file reads no fork", async () => {
    await using s = await session({ f: "0" });
    await s.turn("go", write("f", "1"));
    const fork = await s.host.call("thread.fork", { thread: s.thread });
    const asked: string[] = [];
    const host = { call: (name, params) => asked.push(name) && s.host.call(name, params) };
    const undo = undoPlugin.setup({ folder: join(s.home, "undo"), host } as never);
    await undo.forget?.(fork.id);
    expect(asked).toEqual([]);
    await undo.forget?.(s.thread);
    await undo.close?.();
    expect(asked).toEqual(["thread.list", "thread.read"]);
  });
});

describe("the compiled program", () => {
  test("after SIGKILL in a command, /undo takes back the turn and keeps what the user did next", async () => {
    using server = modelServer([edit("a", "0", "1"), bash("printf 1 | tee b c; rm d; touch started; sleep 60")]);
    const { cwd, home, start, run } = project({ a: "0\n\n", b: "0", c: "0", d: "0", e: "0" }, [server.url]);
    const child = start(["--yes", "-p", "go"]);
    await until(() => fs.existsSync(join(cwd, "started")));
    child.kill("SIGKILL");
    await until(() => fs.readdirSync(join(home, "undo")).some((name) => name.endsWith(".died")));
    await Bun.sleep(30);
    sh(cwd, "printf user | tee c e f; printf user >> a");
    const { stdout, code } = await run(["-c", "-p", "/undo"]);
    expect([code, stdout]).toEqual([0, expect.stringContaining("may not be the turn's own: c, e, f")]);
    const texts = Object.entries(tree(cwd)).map(([name, file]) => name + file.slice(6));
    expect(texts.sort()).toEqual(["a 0\n\nuser", "b 0", "c user", "d 0", "e user", "f user"]);
  });

  test("in a home folder only the file tools are covered; a checkpoint that is gone changes nothing", async () => {
    using server = modelServer([bash("touch by-command"), write("by-tool", "1"), "Done."]);
    const { cwd, home, run } = project({ diary: "private" }, [server.url]);
    const env = { HOME: cwd };
    expect((await run(["--yes", "-p", "go"], { env })).stderr).toContain("a home folder is never copied whole");
    expect(Object.values(tree(join(home, "undo"))).join()).not.toContain("diary");
    expect((await run(["-c", "-p", "/diff"], { env })).stdout).toContain("+++ by-tool");
    await run(["-c", "-p", "/undo"], { env });
    expect(["by-command", "by-tool"].map((name) => fs.existsSync(join(cwd, name)))).toEqual([true, false]);
    await run(["-c", "-p", "/redo"], { env });
    fs.rmSync(join(home, "undo"), { recursive: true });
    const { stderr, code } = await run(["-c", "-p", "/undo"], { env });
    expect([code, stderr]).toEqual([1, expect.stringContaining('The checkpoint of "go" is gone')]);
    expect((await run(["-c", "-p", "/undo conversation"], { env })).code).toBe(0);
  });
});

test("what the user ran after a turn is not undone with it", async () => {
  using server = modelServer([write("theirs", "x"), "Done."]);
  await using user = await attend(PLUGINS, server.url, { options: { yes: true } });
  await user.exchange("write");
  await user.host.call("thread.call", { thread: user.thread, tool: "bash", args: { command: "touch mine" } });
  await user.command("/undo");
  expect(fs.readdirSync(user.cwd)).toEqual(["mine"]);
});
