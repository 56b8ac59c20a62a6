import { expect, test } from "bun:test";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isolatedEnv, project, until } from "../../../test/support/program.ts";
import { scratch } from "../../../test/support/scratch.ts";
import { pathWith, subcommandsOf } from "../../../test/support/verbs.ts";
import { createHost } from "../../host/host.ts";
import { projectsPlugin } from "./index.ts";
import { Looker } from "./looking.ts";

function setUp(env = isolatedEnv(scratch())) {
  const host = createHost([projectsPlugin], env);
  const cwd = scratch();
  const usual = join(env.HOME, "projects");
  const names = async () => (await host.call("projects.list", {})).map(({ name }) => name);
  return {
    host,
    env,
    cwd,
    usual,
    names,
    verb: subcommandsOf(host, "projects", cwd),
    [Symbol.asyncDispose]: host.close,
  };
}

function repository(): string {
  const folder = scratch({ "shop/a.txt": "hello\n" });
  const script =
    "git init -q . && git add . && git -c user.name=t -c user.email=t@t commit -qm a && git update-server-info";
  expect(Bun.spawnSync(["sh", "-c", script], { cwd: join(folder, "shop"), env: isolatedEnv(scratch()) }).success).toBe(
    true,
  );
  return join(folder, "shop");
}

/** Serves a repository over git's plain HTTP protocol, to those who log in. */
function guarded(folder: string, login: string) {
  return Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch({ url, headers }) {
      if (headers.get("authorization") !== `Basic ${btoa(login)}`)
        return new Response("", { status: 401, headers: { "www-authenticate": 'Basic realm="git"' } });
      const file = Bun.file(join(folder, ".git", new URL(url).pathname.replace("/shop.git", "")));
      return (await file.exists()) ? new Response(file) : new Response("", { status: 404 });
    },
  });
}

test("a project is created, found by @NAME in any letter case, renamed, and forgotten with its files kept", async () => {
  await using it = setUp();
  await it.verb("create", ["Shop"]);
  const path = join(it.usual, "Shop");
  expect((await it.host.call("thread.open", { cwd: "@shop", attended: false })).info.cwd).toBe(path);
  await expect(it.verb("link", ["SHOP"])).rejects.toThrow(`There is a project Shop already, at ${path}`);
  await expect(it.host.call("thread.list", { cwd: "@shpo" })).rejects.toThrow("Did you mean Shop?");
  await it.verb("rename", ["shop", "store"]);
  expect(await it.host.call("projects.list", {})).toEqual([{ name: "store", path, state: "present" }]);
  await it.verb("remove", ["@store"]);
  expect([await it.names(), existsSync(path)]).toEqual([[], true]);
  await expect(it.verb("create", ["Shop"])).rejects.toThrow("exists. To use it as it is");
});

test("--cwd @NAME works on the command line, and a folder that has gone is named", async () => {
  const { run } = project();
  const folder = scratch();
  await run(["projects", "link", "shop", folder]);
  expect((await run(["config", "set", "think", "low", "--project", "--cwd", "@shop"])).code).toBe(0);
  expect(readFileSync(join(folder, ".hearth/settings.json"), "utf8")).toContain("low");
  rmSync(folder, { recursive: true });
  const { code, stderr } = await run(["-p", "hi", "--cwd", "@shop"]);
  expect([code, stderr]).toEqual([2, `hearth: There is no folder ${folder}, where project shop was.\n`]);
});

test("a name cannot be a path or a flag, and a project's own settings do not say where projects go", async () => {
  await using it = setUp();
  for (const name of ["../up", "a/b", "-rf", ".", "", "a b", "x".repeat(65)])
    await expect(it.verb("create", [name])).rejects.toThrow("cannot be a name");
  await it.host.call("settings.set", { cwd: it.cwd, key: "projectsFolder", value: scratch(), project: true });
  await it.verb("create", ["käse"], { options: { trust: true } });
  expect(readdirSync(it.usual)).toEqual(["käse"]);
});

test("projects that two Hearths create at once all survive, and one name is given once", async () => {
  await using one = setUp();
  await using other = setUp(one.env);
  const same = [one.verb("create", ["same", "here"]), other.verb("create", ["same", "there"])];
  const results = await Promise.allSettled([
    ...same,
    one.verb("create", ["a"], { id: "a" }),
    other.verb("create", ["b"], { id: "b" }),
  ]);
  expect(results.filter(({ status }) => status === "rejected")).toHaveLength(1);
  expect(await one.names()).toEqual(["a", "b", "same"]);
  expect([...readdirSync(one.cwd), ...readdirSync(other.cwd)]).toHaveLength(1);
});

test("a clone reports progress and is named after its repository", async () => {
  await using it = setUp();
  const labels: string[] = [];
  it.host.subscribe((event) => event.type === "activity" && labels.push(event.activity.label));
  mkdirSync(join(it.usual, ".hearth-clone-99999999-abcdefgh"), { recursive: true });
  await it.verb("clone", [`file://${repository()}/`]);
  expect(readFileSync(join(it.usual, "shop/a.txt"), "utf8")).toBe("hello\n");
  expect(labels.some((label) => /^[A-Z][a-z ]+: \d+%$/.test(label))).toBe(true);
  expect(readdirSync(it.usual)).toEqual(["shop"]);
});

test("a login in the URL is used, and neither stored nor shown; without one, nothing asks and nothing is left", async () => {
  await using it = setUp();
  using server = guarded(repository(), "me:s3cr@t-word");
  writeFileSync(join(it.env.HOME, ".gitconfig"), "[credential]\nhelper = store\n[core]\naskPass = sleep\n");
  const at = (login: string) => `http://${login}127.0.0.1:${server.port}/shop.git`;
  await expect(it.verb("clone", [at("")])).rejects.toThrow("Hearth asks for no login");
  const wrong = await it.verb("clone", [at("me:wrong-word@")]).catch((error) => error.message);
  expect(wrong).toContain("Authentication failed");
  expect([wrong.includes("wrong-word"), existsSync(it.usual), await it.names()]).toEqual([false, false, []]);
  const { data, text } = await it.verb("clone", [at("me:s3cr%40t-word@")]);
  expect([data.origin, text.includes("s3cr")]).toEqual([at(""), false]);
  expect(Bun.spawnSync(["grep", "-rl", "s3cr", it.env.HOME, it.env.HEARTH_HOME]).stdout.toString()).toBe("");
  expect(existsSync(join(it.usual, "shop/a.txt"))).toBe(true);
});

test("an address that is a flag, a command or malformed never reaches git, and is not repeated", async () => {
  const ran = join(scratch(), "ran");
  await using it = setUp({ ...isolatedEnv(scratch()), PATH: pathWith({ git: `touch ${ran}` }) });
  const flags = ["--upload-pack=x", "ext::sh -c x", "ssh://u@-oProxyCommand=x/r", "fd::3"];
  for (const url of [...flags, "https://u:12/secret@h/r", "https://h/r?token=secret", "ssh://u:secret@h/r"]) {
    const error = await it.verb("clone", [url, "name"]).catch((error) => error);
    expect([error.code, error.message.includes("secret")]).toEqual(["usage", false]);
  }
  expect(existsSync(ran)).toBe(false);
});

test("an interrupted clone leaves nothing", async () => {
  const git = 'for last; do :; done; mkdir "$last"; exec sleep 60';
  await using it = setUp({ ...isolatedEnv(scratch()), PATH: pathWith({ git }) });
  const cloning = it.verb("clone", [scratch(), "shop"], { id: "clone" }).catch((error) => error.code);
  await until(() => existsSync(it.usual) && readdirSync(it.usual).length > 0);
  await it.host.call("subcommand.interrupt", { id: "clone" });
  expect([await cloning, existsSync(it.usual)]).toEqual(["interrupted", false]);
});

test("a disk that never answers is given up on", async () => {
  const looker = new Looker({ PATH: pathWith({ find: "exec /bin/sleep 60" }) }, 20);
  expect(await looker.state("/mounted")).toBe("unreachable");
  expect(await looker.inside("/mounted", false)).toMatchObject({ folders: [], incomplete: true });
});

test("a picker gets folders alone, under any name, and no more than 1,000", async () => {
  await using it = setUp();
  const path = scratch({ "b/x": "", "a\n'$(x)/x": "", ".hidden/x": "", file: "" });
  symlinkSync(join(path, "b"), join(path, "link"));
  const listing = await it.host.call("projects.folders", { path });
  expect(listing).toMatchObject({ folders: ["a\n'$(x)", "b", "link"], incomplete: false });
  expect((await it.host.call("projects.folders", { path, hidden: true })).folders).toContain(".hidden");
  await expect(it.host.call("projects.folders", { path: join(path, "file") })).rejects.toThrow("There is no folder");
  for (let number = 0; number < 1000; number++) mkdirSync(join(path, `${number}`));
  const { folders, incomplete } = await it.host.call("projects.folders", { path });
  expect([folders.length, incomplete]).toEqual([1000, true]);
});
