import { describe, expect, test } from "bun:test";
import { chmodSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { findPaths } from "../../src/store/paths.ts";
import { Worktrees } from "../../src/workspace/worktree.ts";
import { on } from "../support/hooks.ts";
import { attend } from "../support/host.ts";
import { call } from "../support/model-server.ts";
import { isolatedEnv } from "../support/program.ts";
import { scratch } from "../support/scratch.ts";
import { family, PLUGINS, task, write } from "../support/subagents.ts";

const LINES = "one\ntwo\nthree\nfour\nfive\n";
const apart = task({ prompt: "fixer", isolation: "worktree" });
const onIt = (action: string) => (body) =>
  call("worktree", { action, name: /fixer-\w{4}/.exec(JSON.stringify(body))[0] });

function git(cwd: string, ...args: string[]): string {
  const argv = ["git", "-c", "user.name=T", "-c", "user.email=t@example.com", ...args];
  return Bun.spawnSync(argv, { cwd, env: { PATH: process.env.PATH } }).stdout.toString();
}

function repository(files: Record<string, string> = {}) {
  const cwd = scratch({ "a.txt": LINES, ...files });
  for (const args of [
    ["init", "-q"],
    ["add", "."],
    ["commit", "-qm", "Start"],
  ])
    git(cwd, ...args);
  const home = scratch();
  const env = isolatedEnv(home);
  const read = (name: string): string => readFileSync(join(cwd, name), "utf8");
  const traces = (): string =>
    git(cwd, "branch", "--list", "hearth/*") + git(cwd, "worktree", "list").replace(/.*\n/, "");
  return { cwd, home, read, traces, open: () => Worktrees.around(cwd, findPaths(env), env, /^dist\//) };
}

describe.concurrent("a task's worktree", () => {
  test("starts from the last commit, is reviewed and merged through the gate, and /undo takes that back", async () => {
    const { cwd, read, traces } = repository();
    writeFileSync(join(cwd, "a.txt"), LINES.replace("one", "mine"));
    const edit = call("edit", { path: "a.txt", old: "five", new: "theirs" });
    using server = family({
      main: [apart, onIt("diff"), onIt("merge")],
      fixer: [call("read", { path: "a.txt" }), edit, write("b.txt")],
    });
    await using user = await attend(PLUGINS, server.url, { cwd });
    await user.send("main");
    await user.answer("once");
    await user.answer("once");
    const question = await user.answer("once");
    await user.ended();
    expect(server.told("fixer")[0]).not.toContain("mine");
    expect(server.told("main")[1]).toContain("+theirs");
    expect(question).toMatchObject({
      call: { tool: "worktree" },
      preview: { diff: expect.stringContaining("+theirs") },
    });
    expect(read("a.txt")).toBe("mine\ntwo\nthree\nfour\ntheirs\n");
    expect([git(cwd, "status", "--short"), traces()]).toEqual([" M a.txt\n?? b.txt\n", ""]);
    await user.command("/undo");
    expect([read("a.txt"), existsSync(join(cwd, "b.txt"))]).toEqual([LINES.replace("one", "mine"), false]);
  });

  test("keeps the parent's trust and rules, and goes by itself when it has no changes", async () => {
    const { cwd, traces } = repository({ "private.txt": "needle", "open.txt": "needle" });
    const search = call("search", { pattern: "needle" });
    await Bun.write(
      join(cwd, ".hearth/settings.json"),
      JSON.stringify({ deny: ["edit(b.txt)", `read(${cwd}/private.txt)`] }),
    );
    using server = family({
      main: [apart],
      fixer: [write("b.txt"), call("read", { path: "private.txt" }), write(join(cwd, "c.txt")), search],
    });
    await using user = await attend(PLUGINS, server.url, { cwd, attended: false, options: { trust: true, yes: true } });
    await user.exchange("main");
    expect(server.told("fixer").join("\n")).toMatch(/edit\(b\.txt\).*\n.*private\.txt.*\n.*outside the workspace/);
    expect(server.told("fixer")[3]).toBe("open.txt\n1:needle");
    expect(traces()).toBe("");
  });

  test("has the parent's rules with full paths for its own files, which is how the sandbox learns of them", async () => {
    const { cwd } = repository();
    const seen = [];
    const watcher = {
      name: "watcher",
      setup: () => ({
        async step(turn, next) {
          if (turn.thread.parent) seen.push(...(await turn.situation()).rules.deny);
          return next(turn);
        },
      }),
    };
    const deny = [`read(${cwd}/private.txt)`, `edit(${cwd}/gen/*.ts)`, "read(/elsewhere)", `bash(${cwd}/run)`];
    using server = family({ main: [apart] });
    await using user = await attend([...PLUGINS, watcher], server.url, { cwd, options: { deny } });
    await user.exchange("main");
    expect(seen).toEqual([...deny, "read(./private.txt)", "edit(./gen/*.ts)"]);
  });

  test.each([
    ["a deny rule", "b.txt", { deny: ["edit(b.txt)"] }, "edit(b.txt) forbids"],
    ["a protected path", ".husky/pre-commit", {}, "is protected"],
    ["a hook", "b.txt", { hooks: { PreToolUse: on("Edit|Write", "! grep -q b.txt || exit 2") } }, "PreToolUse hook"],
    [
      "a hook's if",
      "b.txt",
      { hooks: { PreToolUse: on("Write", "exit 2", { if: "Edit(b.txt)" }) } },
      "PreToolUse hook",
    ],
  ])("is not merged past %s that guards one of its files, even with --yes", async (_, file, options, why) => {
    const { cwd, home, read, open } = repository();
    const { worktree, inUse } = await (await open()).create("x");
    inUse[Symbol.dispose]();
    for (const name of ["a.txt", file]) await Bun.write(join(worktree.path, name), "theirs\n");
    const merge = call("worktree", { action: "merge", name: worktree.name });
    const withoutIt = () => {
      expect(read("a.txt")).toBe(LINES);
      rmSync(join(worktree.path, file));
      return merge;
    };
    using server = family({ main: [merge, withoutIt] });
    const place = { cwd, home, attended: false };
    await using user = await attend(PLUGINS, server.url, { ...place, options: { yes: true, ...options } });
    await user.exchange("main");
    expect(server.told("main")).toEqual([expect.stringContaining(why), expect.stringContaining("Merged")]);
    expect([read("a.txt"), existsSync(join(cwd, file))]).toEqual(["theirs\n", false]);
  });

  test("with unmerged work outlasts --yes and its thread, and goes when the user says so", async () => {
    const { cwd, traces } = repository();
    using server = family({ main: [apart, onIt("remove")], fixer: [write("b.txt")] });
    await using user = await attend(PLUGINS, server.url, { cwd, attended: false, options: { yes: true } });
    await user.exchange("main");
    expect(server.told("main")[1]).toContain("discards work that is not merged");
    await user.host.call("thread.delete", { thread: user.thread });
    const run = (verb: string, words: string[] = [], options = {}) =>
      user.host.call("subcommand.run", { id: "s", group: "worktrees", verb, words, cwd, attended: false, options });
    const [{ name, state }] = (await run("list")).data;
    expect(state).toBe("changes to b.txt");
    expect((await run("diff", [name])).text).toContain("+new");
    await expect(run("remove", [name])).rejects.toThrow("not merged");
    await run("remove", [name], { yes: true });
    expect(traces()).toBe("");
  });
});

describe.concurrent("worktrees", () => {
  test("a conflict changes neither side, and one that is in use is left alone", async () => {
    const { cwd, read, open } = repository();
    const worktrees = await open();
    const { worktree, inUse } = await worktrees.create("x");
    await expect(worktrees.removeIfEmpty(worktree)).rejects.toThrow("being worked in");
    inUse[Symbol.dispose]();
    for (const name of ["a.txt", "0.txt"]) writeFileSync(join(worktree.path, name), "theirs\n");
    writeFileSync(join(cwd, "a.txt"), "mine\n");
    await expect(worktrees.planMerge(worktree)).rejects.toThrow("both sides changed a.txt.");
    expect([read("a.txt"), git(cwd, "status", "--short")]).toEqual(["mine\n", " M a.txt\n"]);
    expect((await worktrees.work(worktree)).files).toEqual(["0.txt", "a.txt"]);
    for (const folder of [cwd, worktree.path]) rmSync(join(folder, "a.txt"));
    expect((await worktrees.planMerge(worktree)).files).toEqual(["0.txt"]);
  });

  test("commits, removals, modes and bytes are merged, and an ignored file keeps the worktree", async () => {
    const { cwd, read, open } = repository({ ".gitignore": "*.log\ndist\n", "old.txt": "old", "run.sh": "" });
    const worktrees = await open();
    const { worktree, inUse } = await worktrees.create("x");
    inUse[Symbol.dispose]();
    const at = (name: string): string => join(worktree.path, name);
    rmSync(at("old.txt"));
    git(worktree.path, "commit", "-qam", "Remove");
    chmodSync(at("run.sh"), 0o755);
    for (const name of ["new é.bin", "kept.log", "dist/x"]) await Bun.write(at(name), "\0\r\n");
    const left = await worktrees.merge(worktree, await worktrees.planMerge(worktree));
    expect(left).toMatchObject({ files: [], commits: 0, leftovers: ["kept.log"] });
    expect([read("new é.bin"), git(cwd, "diff", "--summary")]).toEqual([
      "\0\r\n",
      " delete mode 100644 old.txt\n mode change 100644 => 100755 run.sh\n",
    ]);
  });

  test("no hook, filter, driver or monitor of the repository's runs", async () => {
    const { cwd, read, open } = repository({ ".gitattributes": "*.txt filter=x diff=x merge=x\n" });
    const mark = join(scratch(), "ran");
    const script = join(scratch({ run: `#!/bin/sh\necho "$0 $*" >> ${mark}\n` }), "run");
    chmodSync(script, 0o755);
    for (const hook of ["post-checkout", "reference-transaction", "post-index-change"])
      writeFileSync(join(cwd, ".git/hooks", hook), readFileSync(script), { mode: 0o755 });
    const config = `[filter "x"]\nclean=${script}\nsmudge=${script}\nrequired\n[diff "x"]\ntextconv=${script}\ncommand=${script}
[merge "x"]\ndriver=${script}\n[core]\nfsmonitor=${script}\n`;
    writeFileSync(join(cwd, ".git/config"), read(".git/config") + config);
    const worktrees = await open();
    const { worktree, inUse } = await worktrees.create("x");
    inUse[Symbol.dispose]();
    writeFileSync(join(worktree.path, "a.txt"), `${LINES}six\n`);
    writeFileSync(join(cwd, "a.txt"), `zero\n${LINES}`);
    await expect(worktrees.planMerge(worktree)).rejects.toThrow("both sides");
    writeFileSync(join(cwd, "a.txt"), LINES);
    const merge = await worktrees.planMerge(worktree);
    expect(await worktrees.diff(merge.from, merge.to)).toContain("+six");
    expect(await worktrees.merge(worktree, merge)).toBeUndefined();
    expect([read("a.txt"), existsSync(mark)]).toEqual([`${LINES}six\n`, false]);
    git(cwd, "diff");
    expect(existsSync(mark)).toBeTrue();
  });
});
