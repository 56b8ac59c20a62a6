import { expect, test } from "bun:test";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratch } from "../../../test/support/scratch.ts";
import { skill } from "./skill.ts";

const FILE = "skills/hearth-fleet/SKILL.md";

function place(home = scratch(), cwd = scratch()) {
  const run = (line: string, project = false) => skill(line.split(" "), { cwd, project, paths: { home } as never });
  return { home, cwd, run, results: (line: string) => run(line).rows.map(([name, result]) => `${name} ${result}`) };
}

test("it goes where the user's agents look, and removing leaves their own files", () => {
  const { home, run, results } = place(scratch({ ".claude/settings.json": "{}" }));
  expect(results("install")).toEqual(["agents installed", "claude installed"]);
  const text = readFileSync(join(home, ".claude", FILE), "utf8");
  expect(text.trimEnd()).toBe(run("print").text);
  expect(Bun.YAML.parse(text.split("---")[1])).toMatchObject({ name: "hearth-fleet" });
  expect(text).toContain("Never consent for the user");
  expect(results("install Copilot")).toEqual(["copilot installed"]);
  writeFileSync(join(home, ".agents/skills/hearth-fleet/notes.md"), "mine");
  expect(results("remove")).toEqual(["agents removed", "claude removed", "copilot removed"]);
  expect(readdirSync(join(home, ".agents/skills/hearth-fleet"))).toEqual(["notes.md"]);
  expect(readdirSync(join(home, ".claude/skills"))).toEqual([]);
  expect(results("remove")).toEqual(["agents not installed"]);
  expect(() => run("install nope")).toThrow("There are: agents");
});

test("a file that it did not write is neither replaced nor removed", () => {
  const { home, run } = place(scratch({ [`.agents/${FILE}`]: "mine" }));
  for (const verb of ["install", "remove"])
    expect(run(verb)).toMatchObject({ failed: true, data: [{ problem: expect.stringContaining("not written by") }] });
  expect(readFileSync(join(home, ".agents", FILE), "utf8")).toBe("mine");
});

test.each([".agents", ".agents/skills", ".agents/skills/hearth-fleet", `.agents/${FILE}`])(
  "a link at %s is refused",
  (path) => {
    const { cwd, run } = place();
    const elsewhere = scratch();
    mkdirSync(join(cwd, path, ".."), { recursive: true });
    symlinkSync(path.endsWith(".md") ? join(elsewhere, "new") : elsewhere, join(cwd, path));
    expect(run("install", true)).toMatchObject({
      failed: true,
      data: [{ problem: expect.stringContaining("symbolic link") }],
    });
    expect(readdirSync(elsewhere)).toEqual([]);
  },
);

test("in a project, git does not see it", () => {
  const { cwd, run } = place();
  const git = (...args: string[]) =>
    Bun.spawnSync(["git", ...args], { cwd, env: { PATH: process.env.PATH } }).stdout.toString();
  git("init");
  writeFileSync(join(cwd, "a.txt"), "");
  run("install", true);
  expect(existsSync(join(cwd, ".agents", FILE))).toBe(true);
  expect(git("status", "--porcelain")).toBe("?? a.txt\n");
});
