import { expect, test } from "bun:test";
import * as fs from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { isolatedEnv } from "../../../test/support/program.ts";
import { scratch } from "../../../test/support/scratch.ts";
import { subcommandsOf } from "../../../test/support/verbs.ts";
import { createHost } from "../../host/host.ts";
import { projectsPlugin } from "../projects/index.ts";
import { Root } from "./confinement.ts";
import { explorerPlugin } from "./index.ts";
import { search } from "./search.ts";
import { asSaved, hashOf } from "./text.ts";

const COMMIT = "git init -qb main . && git add -Af . && git -c user.name=t -c user.email=t@t commit -qm a";

async function setUp(files: Parameters<typeof scratch>[0] = {}, script = "") {
  const cwd = scratch(files);
  const env = isolatedEnv(scratch());
  const sh = (line: string) => {
    const { stderr, success } = Bun.spawnSync(["sh", "-ec", line], { cwd, env });
    if (!success) throw new Error(`${stderr}`);
  };
  if (script) sh(script);
  const members: { cwd: string; place?: string }[] = [{ cwd }];
  const methods = { "fleet.list": { summary: "", params: z.object({}), run: async () => members } };
  const host = createHost([projectsPlugin, explorerPlugin, { name: "members", setup: () => ({ methods }) }], env);
  await host.call("host.configure", { url: "http://127.0.0.1:1" });
  const call = (verb: string, params: object = {}) => host.call(`explorer.${verb}` as never, { cwd, ...params });
  return {
    ...{ cwd, env, sh, host, members, call },
    read: (path: string, tail?: boolean) => call("read", { path, tail }),
    bytes: (path: string) => fs.readFileSync(join(cwd, path), "latin1"),
    names: async (path = "") => (await call("list", { path })).entries.map(({ name }) => name),
    found: async (text: string, by = "text") => (await call("search", { text, by })).matches.map(({ path }) => path),
    async edit(path: string, change: (text: string) => string) {
      const { text, hash } = await call("read", { path });
      return call("save", { path, hash, text: change(text) });
    },
    [Symbol.asyncDispose]: host.close,
  };
}

const failure = (work: Promise<unknown>) => work.then(JSON.stringify, ({ code }) => code);

test("only projects and the folders of members here are served, and to no read-only token", async () => {
  await using the = await setUp({ "sub/a": "" });
  const [named, far] = [scratch({ n: "" }), scratch({ f: "" })];
  the.members.push({ cwd: far, place: "elsewhere" });
  for (const cwd of [named, far, "/", ".", `${the.cwd}/sub`, `${the.cwd}/..`, `${the.cwd}/gone`])
    expect(await failure(the.call("list", { cwd, path: "" }))).toBe("not_found");
  await subcommandsOf(the.host, "projects", named)("link", ["shop"]);
  expect((await the.call("list", { cwd: "@shop", path: "" })).entries).toMatchObject([{ name: "n" }]);
  expect(await the.call("workspaces")).toEqual([{ path: the.cwd }, { path: named, name: "shop" }]);
  const rows = (await the.host.call("host.methods", {})).filter(({ name }) => name.startsWith("explorer."));
  expect(rows.map(({ reach }) => reach)).toEqual(Array(8).fill(undefined));
});

test("credentials, git's files and what lies outside are out of reach by any letter case or link", async () => {
  const outside = scratch({ "out.txt": "SECRET" });
  const secrets = [".env", ".ENV", "deep/Server.PEM", ".SSH/config", "sub/.GiT/config"];
  await using the = await setUp(
    { ...Object.fromEntries(secrets.map((name) => [name, "SECRET"])), ".env.example": "SECRET=", "a.txt": "" },
    `${COMMIT.replace("-Af .", "-f .env .ENV deep .SSH")}; echo SECRET >> .env; echo '#SECRET' >> .git/config
     ln -s .env env.txt; ln -s .git repo; ln -s .SSH keys; ln -s ${outside} out; ln -s ${outside}/new dangling; echo SECRET > plain; ln -s plain a.key
     mkdir cloud venv; echo SECRET > cloud/login; ln -s cloud .aws; touch venv/py; ln -s venv dev.env
     ln -s ${outside} l45`,
  );
  for (let at = 44; at > 4; at--) fs.symlinkSync(`l${at + 1}`, join(the.cwd, `l${at}`));
  const named = [
    ...secrets,
    ".git/config",
    ".GIT/x",
    "repo/config",
    "keys/config",
    "keys/new",
    "a.key",
    "a/../.env",
    "plain",
    "PLAIN",
    "cloud/login",
  ];
  for (const path of [...named, "out/out.txt", "l5/out.txt", "../x", `${outside}/out.txt`])
    for (const verb of ["read", "diff", "save", "delete"])
      expect([verb, path, await failure(the.call(verb, { path, text: "x" }))]).toEqual([verb, path, "forbidden"]);
  for (const path of [".git", "repo", "keys", "out", "l5", ".."])
    expect(await failure(the.names(path))).toBe("forbidden");
  for (const path of ["env.txt", "dangling"])
    expect(await failure(the.call("save", { path, text: "x" }))).toBe("forbidden");
  expect(await the.read("env.txt")).toEqual({ kind: "protected", size: 0, link: ".env" });
  expect(await the.call("diff", { path: "env.txt" })).not.toContain("SECRET");
  for (const path of ["", "deep"]) expect(await the.call("diff", { path })).toBe("");
  expect(await the.found("SECRET")).toEqual([".env.example"]);
  expect(await the.found("env", "name")).toEqual([".env.example", "venv/py"]);
  const { entries } = await the.call("list", { path: "" });
  expect(Object.fromEntries(entries.map(({ name, barred }) => [name, barred]))).toMatchObject({
    ...{ ".ENV": "protected", ".SSH": "protected", repo: "protected", out: "outside", "a.txt": undefined },
  });
  expect((await the.call("changes")).changes).toContainEqual({ path: ".env", mark: "modified", protected: true });
  expect(fs.readdirSync(outside)).toEqual(["out.txt"]);
  expect(await failure(the.read("a\0b"))).toBe("usage");
});

test("Hearth's own files, and a git folder under another name, are protected in a workspace that holds them", async () => {
  await using the = await setUp({}, "git init -q --separate-git-dir store .");
  expect(await failure(the.read("store/config"))).toBe("forbidden");
  const home = the.env.HEARTH_HOME;
  fs.writeFileSync(join(home, "token"), "SECRET");
  the.members.push({ cwd: join(home, "..") });
  expect(await failure(the.call("read", { cwd: join(home, ".."), path: `${home}/token` }))).toBe("forbidden");
});

test("the diff of a file that was a folder holds nothing that the folder did", async () => {
  await using the = await setUp({ "a/.env": "SECRET\n", b: "old\n" }, COMMIT);
  the.sh("rm -r a b; echo new > a; mkdir b; echo SECRET > b/.env; git add -Af .");
  expect(await the.call("diff", { path: "a" })).toEndWith("@@ -0,0 +1,1 @@\n+new\n");
  expect(await the.call("diff", { path: "b" })).toEndWith("@@ -1 +0,0 @@\n-old");
});

test("hostile names are listed, found, compared, saved and deleted as themselves", async () => {
  const names = ["--help", ":(top)x", "*", `"'><img src=x>`, "a\nb", "txt.\u202egpj", "$(touch no)", "~", "[a]\\"];
  await using the = await setUp(Object.fromEntries(names.map((name, at) => [name, `old ${at}\n`])), COMMIT);
  expect((await the.names()).sort()).toEqual(names.toSorted());
  expect(await the.found("--help", "name")).toEqual(["--help"]);
  for (const path of names) await the.edit(path, (text) => text.replace("old", "--new"));
  expect(await the.found("--new 0")).toEqual(["--help"]);
  expect((await the.call("changes")).changes.map(({ path }) => path).sort()).toEqual(names.toSorted());
  const diffs = await Promise.all(names.map((path) => the.call("diff", { path })));
  expect(diffs.map((diff) => diff.slice(diff.indexOf("@@")))).toEqual(
    names.map((_, at) => `@@ -1 +1 @@\n-old ${at}\n+--new ${at}`),
  );
  for (const path of names) await the.call("delete", { path });
  expect(await the.names()).toEqual([]);
});

test("the tree puts folders first, marks what is ignored, and is bounded, as searches are", async () => {
  const many = Object.fromEntries(Array.from({ length: 2100 }, (_, at) => [`many/f${at}`, "hay\n"]));
  const files = { ".gitignore": "*.log\nbuilt/\n", "a10.log": "", a9: "", ":x.log": "", "built/x": "", ".env/bin": "" };
  await using the = await setUp({ ...many, ...files }, "git init -q .; ln -s built to");
  const { entries } = await the.call("list", { path: "" });
  expect(entries.map(({ name, folder, ignored }) => `${name}${folder ? "/" : ""}${ignored ? "!" : ""}`).join(" ")).toBe(
    ".env/ built/! many/ to/ :x.log! .gitignore a9 a10.log!",
  );
  expect((await the.call("list", { path: "to" })).entries).toMatchObject([{ name: "x", ignored: true }]);
  const huge = await the.call("list", { path: "many" });
  expect([huge.total, huge.entries.length, huge.entries.at(-1).name]).toEqual([2100, 2000, "f1999"]);
  for (const query of [
    { text: "hay", by: "text" },
    { text: "f1", by: "name" },
  ]) {
    const { matches, incomplete } = await the.call("search", query);
    expect([matches.length, incomplete]).toEqual([200, "more"]);
  }
  expect(await the.call("search", { text: "f2099", by: "name" })).toEqual({ matches: [{ path: "many/f2099" }] });
  expect(await failure(the.found("(", "regex"))).toBe("bad_regex");
  const { changes, total } = await the.call("changes");
  expect([changes.length, total]).toEqual([2000, 2104]);
});

test("a search that is stuck ends with the next query, or says that its time was up", async () => {
  await using the = await setUp({ "a.txt": "hay\n", "z/b.txt": "hay\n" }, "mkfifo z/.ignore");
  const context = { env: the.env, paths: { home: "/none", config: "/none", data: "/none" } };
  const never = new AbortController().signal;
  const late = await search(new Root(the.cwd, context as never, never), { text: "hay", by: "text" }, never, 50);
  expect(late.incomplete).toBe("time");
  const stuck = failure(the.call("search", { text: "hay", by: "text", client: "one" }));
  await the.names();
  const other = scratch({ c: "hay" });
  the.members.push({ cwd: other });
  const next = await the.call("search", { cwd: other, text: "hay", by: "text", client: "one" });
  expect([await stuck, next.matches]).toEqual(["interrupted", [{ path: "c", line: 1, text: "hay" }]]);
});

test("previews tell text, images, binary files, pipes and both ends of a 1 GB log apart", async () => {
  const png = Buffer.from("89504e470d0a1a0a00", "hex");
  const files = { "a.txt": png, bin: "a\0b", latin: Buffer.from("caf\xe9", "latin1"), log: "first\n".repeat(30_000) };
  await using the = await setUp(files, "mkfifo pipe; ln -s pipe piped; ln -s loop loop");
  fs.truncateSync(join(the.cwd, "log"), 2 ** 30);
  fs.appendFileSync(join(the.cwd, "log"), "last\n".repeat(30_000));
  const kinds = await Promise.all(["a.txt", "bin", "pipe", "piped", "loop", "none", "."].map((path) => the.read(path)));
  expect(kinds.map(({ kind }) => kind).join(" ")).toBe("image binary special special missing missing folder");
  const [head, tail, latin] = [await the.read("log"), await the.read("log", true), await the.read("latin")];
  expect([head, tail].map(({ text }) => [...new Set(text.split("\n"))])).toEqual([
    ["first", ""],
    ["last", ""],
  ]);
  expect([head.hash, tail.hash, latin.hash, latin.fixed]).toEqual([undefined, undefined, undefined, "It is not UTF-8"]);
  const saving = (path: string, text: string, hash?: string) => failure(the.call("save", { path, text, hash }));
  expect(await saving("log", head.text, hashOf(Buffer.from(head.text)))).toBe("too_large");
  expect(await saving("latin", "x", hashOf(files.latin))).toBe("usage");
  expect(await saving("pipe", "x")).toBe("not_a_file");
  expect(await saving("half", "\ud800")).toBe("usage");
  expect([the.bytes("latin"), fs.statSync(join(the.cwd, "log")).size]).toEqual(["caf\xe9", 2 ** 30 + 150_000]);
});

test.each([
  ["a\r\nb\r\n", "a\nnew\nb\n", "a\r\nnew\r\nb\r\n"],
  ["a\r\nb", "a\nB", "a\r\nB"],
  ["\ufeffa\n", "b\n", "\ufeffb\n"],
  ["a\rb\r", "a\nb\nc\n", "a\rb\rc\r"],
  ["a\r\nb\nc\r\nd\ne\r\n", "new\na\nB\nc\nd\n", "new\r\na\r\nB\nc\r\nd\n"],
  ["a\rb\nc\n", "a\n\nb\nc\n", "a\r\rb\nc\n"],
])("saving keeps the line ends and the mark of %j", (before, edited, saved) => {
  expect(asSaved(edited, Buffer.from(before)).toString()).toBe(saved);
});

test("mixed line ends are kept through a change to every other line of a long file", () => {
  const lines = (odd: string) =>
    Array.from({ length: 20_000 }, (_, at) => (at % 2 ? `${odd}${at}\n` : `${at}\r\n`)).join("");
  expect(asSaved(lines("b").replaceAll("\r", ""), Buffer.from(lines("a"))).toString() === lines("b")).toBe(true);
});

test("a save replaces the file whole, with its mode and group, and through a link keeps the link", async () => {
  await using the = await setUp(
    { "run.sh": "\ufeffa\r\nb", fixed: "x" },
    "chmod 750 run.sh; chmod 444 fixed; ln -s run.sh to",
  );
  const file = join(the.cwd, "run.sh");
  fs.chownSync(file, -1, process.getuid?.() === 0 ? 4242 : (process.getgroups?.().at(-1) ?? -1));
  const { mode, gid, ino } = fs.statSync(file);
  const { hash } = await the.edit("to", (text) => `${text}\nc`);
  expect(fs.readFileSync(file, "utf8")).toBe("\ufeffa\r\nb\r\nc");
  expect(fs.statSync(file)).toMatchObject({ mode, gid });
  expect(fs.statSync(file).ino).not.toBe(ino);
  expect(await the.read("to")).toMatchObject({ hash, link: "run.sh" });
  expect(await failure(the.edit("fixed", () => "y"))).toBe("read_only");
  await the.call("save", { path: "new/deep/file", text: "hi\n" });
  expect(the.bytes("new/deep/file")).toBe("hi\n");
});

test("another's edit is a conflict though size and time tie, and a repeated save is none", async () => {
  await using the = await setUp({ a: "one\n" });
  const { hash } = await the.read("a");
  the.sh("cp -p a then; echo two > a; touch -r then a");
  const { conflict } = await the.call("save", { path: "a", text: "mine\n", hash });
  expect([conflict.theirs.text, the.bytes("a")]).toEqual(["two\n", "two\n"]);
  expect(conflict.diff).toEndWith("-two\n+mine\n");
  const over = { path: "a", text: "mine\n", hash: conflict.theirs.hash };
  const saved = await the.call("save", over);
  expect([await the.call("save", over), the.bytes("a")]).toEqual([saved, "mine\n"]);
  const both = await Promise.all(["x", "y"].map((text) => the.call("save", { path: "a", text, ...saved })));
  expect(both.flatMap(Object.keys).sort()).toEqual(["conflict", "hash"]);
  expect(await the.call("save", { path: "a", text: "" })).toHaveProperty("conflict");
  the.sh("rm a");
  expect((await the.call("save", over)).conflict.theirs).toBeUndefined();
  expect(await the.names()).toEqual(["then"]);
});

test("deleting a link leaves its target, and a folder goes only when it is empty", async () => {
  const outside = scratch({ kept: "" });
  await using the = await setUp(
    { "full/a": "", ".env": "" },
    `mkdir empty; mkfifo pipe; ln -s full f; ln -s .env e; ln -s ${outside} o`,
  );
  for (const path of ["f/", "e", "o", "empty", "pipe", "pipe"]) await the.call("delete", { path });
  for (const path of ["full", ""]) expect(await failure(the.call("delete", { path }))).toBe("usage");
  expect([await the.names(), await the.names("full"), fs.readdirSync(outside)]).toEqual([
    ["full", ".env"],
    ["a"],
    ["kept"],
  ]);
});

test("changes are those of the workspace's part of a repository, whose settings run nothing", async () => {
  const files = { "app/a": "one\n", "app/gone": "x\n", "app/sub/s": "one\n", other: "x\n" };
  const attributes = "* filter=f diff=d\n";
  await using the = await setUp({ ...files, ".gitattributes": attributes, "app/sub/.gitattributes": "* filter=g\n" });
  the.sh(`(cd app/sub; ${COMMIT}); ${COMMIT}; echo two | tee app/a other app/sub/s app/new app/staged; rm app/gone; git add app/staged
    for key in core.fsmonitor filter.f.clean diff.d.textconv diff.d.command diff.external core.pager; do git config $key "touch $PWD/ran; cat"; done
    git -C app/sub config filter.g.clean "touch $PWD/ran; cat"`);
  const cwd = join(the.cwd, "app");
  the.members.push({ cwd });
  const { branch, changes } = await the.call("changes", { cwd });
  expect([branch, ...changes.map(({ mark, path }) => `${mark} ${path}`)]).toEqual([
    "main",
    "modified a",
    "deleted gone",
    "added staged",
    "untracked new",
  ]);
  expect(await the.call("diff", { cwd, path: "a" })).toEndWith("-one\n+two");
  expect(await the.call("diff", { cwd, path: "gone" })).toEndWith("-x");
  expect(await the.call("diff", { cwd, path: "new" })).toEndWith("+two\n");
  await the.call("diff", { cwd, path: "sub" });
  await the.call("list", { cwd, path: "sub" });
  expect(fs.existsSync(join(the.cwd, "ran"))).toBe(false);
  the.sh("git status");
  expect(fs.existsSync(join(the.cwd, "ran"))).toBe(true);
});
