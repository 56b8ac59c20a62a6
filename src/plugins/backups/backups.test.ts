import { expect, test } from "bun:test";
import * as fs from "node:fs";
import { join } from "node:path";
import { isolatedEnv, project, until } from "../../../test/support/program.ts";
import { scratch } from "../../../test/support/scratch.ts";
import { subcommandsOf } from "../../../test/support/verbs.ts";
import { createHost } from "../../host/host.ts";
import { findPaths } from "../../store/paths.ts";
import { backupsPlugin } from "./index.ts";
import { historyOf } from "./verbs.ts";

const DAY = 86_400_000;
const GOOD = '{ "model": "good" }';

function setUp() {
  const home = scratch();
  const env = isolatedEnv(home);
  const host = createHost([backupsPlugin], env);
  const file = join(home, "settings.json");
  const history = historyOf(findPaths(env));
  const verb = subcommandsOf(host, "config", scratch());
  return {
    ...{ host, home, file, verb, [Symbol.asyncDispose]: host.close },
    folder: join(home, "backups/settings.json"),
    kept: () => history.copies("settings.json").map((copy) => new TextDecoder().decode(history.read(copy))),
    set: (key: string, value: unknown) => host.call("settings.set", { cwd: home, key, value }),
    /** Saves by hand at that time, and gives the copy's id. */
    save(text: string | Uint8Array, time = Date.now()) {
      fs.writeFileSync(file, text);
      fs.utimesSync(file, time / 1000, time / 1000);
      history.notice();
      return history.copies("settings.json")[0].hash.slice(0, 8);
    },
  };
}

test("a write copies the edit by hand that it finds and what it leaves, once for each content, for the owner alone", async () => {
  await using it = setUp();
  fs.writeFileSync(it.file, GOOD, { mode: 0o644 });
  await it.host.call("settings.list", { cwd: it.home });
  expect(fs.existsSync(it.folder)).toBe(false);
  for (const model of ["a", "b", "a", "a"]) await it.set("model", model);
  expect(it.kept().map((text) => JSON.parse(text).model)).toEqual(["a", "b", "good"]);
  const paths = [it.folder, ...fs.readdirSync(it.folder).map((name) => join(it.folder, name))];
  expect(paths.map((path) => fs.statSync(path).mode & 0o077)).toEqual([0, 0, 0, 0]);
});

test("the server notices edits by hand, also behind a link", async () => {
  await using it = setUp();
  const target = join(scratch({ "dot.json": GOOD }), "dot.json");
  fs.symlinkSync(target, it.file);
  await it.host.call("host.configure", { url: "http://127.0.0.1:1" });
  await until(() => it.kept().length === 1);
  fs.writeFileSync(target, "{}");
  await until(() => it.kept().length === 2);
  await it.verb("restore", [(await it.verb("backups")).data[1].id]);
  expect([fs.lstatSync(it.file).isSymbolicLink(), fs.readFileSync(target, "utf8")]).toEqual([true, GOOD]);
});

test.each([
  ["does not parse", Buffer.from('{ "model": ')],
  ["names no setting", Buffer.from('{ "modle": "x" }')],
  ["is not UTF-8", Buffer.from([0xff, 0xfe, 0x7b, 0])],
])("a file that %s is restored, and the restore can be undone", async (_, bad) => {
  await using it = setUp();
  const id = it.save(GOOD);
  fs.writeFileSync(it.file, bad);
  await expect(it.host.call("settings.list", { cwd: it.home })).rejects.toThrow(it.file);
  const { data } = await it.verb("restore", [id.toUpperCase()]);
  expect(fs.readFileSync(it.file, "utf8")).toBe(GOOD);
  await it.verb("restore", [data.undo]);
  expect(fs.readFileSync(it.file)).toEqual(bad);
});

test("a copy that has been altered is marked and refused, and nothing is restored without an undo copy", async () => {
  await using it = setUp();
  const damaged = it.save(GOOD);
  fs.writeFileSync(join(it.folder, fs.readdirSync(it.folder)[0]), '{ "approvals": "auto" }');
  const sound = it.save("{}");
  expect((await it.verb("backups")).data.map(({ problem }) => problem)).toEqual([undefined, "damaged"]);
  await expect(it.verb("restore", [damaged])).rejects.toThrow("no longer matches its hash");
  await expect(it.verb("restore", ["nothing"])).rejects.toThrow('There is no backup "nothing"');
  fs.writeFileSync(it.file, Buffer.alloc(5 << 20));
  await expect(it.verb("restore", [sound])).rejects.toThrow("cannot be copied");
  expect(fs.statSync(it.file).size).toBe(5 << 20);
});

test.each([
  ["a quiet month", 30 * DAY, 1000],
  ["a clock that goes backwards", -400 * DAY, -1000],
])("churn after %s does not evict the copy that stood before it", async (_, jump, step) => {
  await using it = setUp();
  const start = Date.now() - 40 * DAY;
  it.save(GOOD, start);
  const churn = Array.from({ length: 35 }, (_, number) => (number === 1 ? GOOD : `{ "maxSteps": ${number} }`));
  for (const [number, text] of churn.entries()) it.save(text, start + jump + number * step);
  expect(it.kept()).toEqual([...churn.toReversed().slice(0, 30), GOOD]);
});

test("broken and empty saves do not evict the last copy that parses", async () => {
  await using it = setUp();
  it.save(GOOD);
  it.save("");
  for (let number = 0; number < 32; number++) it.save(`{ "maxSteps": ${number}`);
  expect([it.kept().length, it.kept().at(-1)]).toEqual([31, GOOD]);
});

test("a diff shows that a secret changed and never what it is, in a broken file too", async () => {
  await using it = setUp();
  const text = (mark: string) => `\ufeff{\r
  "model": "Qwen3-Coder-30B-A3B-Instruct-${mark.length}", "apiKeyEnv": "MY_KEY",\r
  // "DB": "${mark}1"\r
  "mcpServers": { "a": { "url": "https://u:${mark}2@h/p?k=${mark}3", "headers": { "X": "${mark}4" } },\r
    "b": { "args": ["--api-key", "${mark}5", "--token=${mark}6"], "env": { "PW": "${mark}7 ${mark}8" } } },\r
  "check": "curl -H 'Authorization: Bearer ${mark}9' https://h/${mark}0123456789abcdefghij"\r
}`;
  const old = it.save(text("hush"));
  it.save(text("hushed"));
  const { text: shown } = await it.verb("diff", [old]);
  expect(shown).toContain('+  "model": "Qwen3-Coder-30B-A3B-Instruct-6", "apiKeyEnv": "MY_KEY",');
  expect(shown).toMatch(/\+ {4}"b": .*"PW": "\[hidden \d+\]"/);
  expect(shown).not.toContain("hush");
  it.save(text("hush").replace('"PW": "', '"PW": '));
  const broken = await it.verb("diff", [old]);
  expect(broken.text).toContain('"env": { "PW": … …" }');
  expect(JSON.stringify(broken)).not.toContain("hush");
});

test("changes by several processes at once all survive, and a corrupt file is left as it is", async () => {
  const { run, home } = project();
  const values = { model: "m", think: "low", maxSteps: "7" };
  await Promise.all(Object.entries(values).map(([key, value]) => run(["config", "set", key, value])));
  const file = join(home, "settings.json");
  expect(JSON.parse(fs.readFileSync(file, "utf8"))).toEqual({ ...values, maxSteps: 7 });
  expect((await run(["config"])).stdout).toContain("think");
  fs.writeFileSync(file, "{ oops");
  expect((await run(["config", "set", "model", "n"])).code).toBe(2);
  expect(fs.readFileSync(file, "utf8")).toBe("{ oops");
  expect(JSON.parse((await run(["config", "backups", "--json"])).stdout)).toHaveLength(4);
});
