import { expect, test } from "bun:test";
import { join } from "node:path";
import * as fc from "fast-check";
import { project } from "../../test/support/policy.ts";
import { judge } from "./judge.ts";
import { allowedPaths, parseRules, restrictedPaths, ruleProblem } from "./rules.ts";

const { situation, workspace } = project();
const seeded = { seed: 14, numRuns: 300 };
const joined = (words: string[], between: string, maxLength: number) =>
  fc.array(fc.constantFrom(...words), { minLength: 1, maxLength }).map((parts) => parts.join(between));

const path = joined(["a", "B", "a.ts", ".x", "[id]", "é"], "/", 4);
const pattern = joined(["a", "B", "a.ts", ".x", "[id]", "é", "*", "**", "*.ts", "?", "{a,B}"], "/", 3);

test("any text is either a rule or has a problem of one line", () =>
  fc.assert(
    fc.property(joined(["bash", "edit", "(", ")", "*", " ", ":", "'", '"', "\\", "\n", "a"], "", 8), (text) => {
      const problem = ruleProblem(text);
      expect(parseRules([text])).toHaveLength(problem ? 0 : 1);
      expect(problem ?? "").not.toContain("\n");
    }),
    seeded,
  ));

test("a path pattern covers what its regular expression does, and a limit covers at least that", () => {
  const SOURCES = { "*": "[^/]+", "*.ts": "[^/]*\\.ts", "?": "[^/]", "{a,B}": "(?:a|B)", "[id]": "\\[id\\]" };
  const segment = (name: string) => (name === "**" ? "(?:/[^/]+)*" : `/${SOURCES[name] ?? RegExp.escape(name)}`);
  return fc.assert(
    fc.property(pattern, path, (glob, file) => {
      const names = (glob.includes("/") ? glob : `**/${glob}`).split("/");
      const covered = new RegExp(`^${names.map(segment).join("")}(?:/|$)`).test(`/${file}`);
      const [rule] = parseRules([`edit(${glob})`]);
      expect(allowedPaths(rule, situation())(join(workspace, file))).toBe(covered);
      if (!covered) return;
      for (const spelling of [file, file.toUpperCase().normalize("NFD")])
        expect(restrictedPaths(rule, situation())(join(workspace, spelling))).toBe(true);
    }),
    { ...seeded, examples: [["B/**/**", "B"]] },
  );
});

test("the order of rules means nothing, and one more limit never loosens a verdict", () => {
  const rule = pattern.map((glob) => `edit(${glob})`);
  const list = fc.array(rule, { maxLength: 3 });
  const rules = fc.record({ allow: list, ask: list, deny: list, yes: fc.boolean() });
  const strictness = async (file: string, changes) => {
    const { decision } = await judge("edit", [{ kind: "write", path: join(workspace, file) }], situation(changes));
    return ["allow", "ask", "deny"].indexOf(decision);
  };
  return fc.assert(
    fc.asyncProperty(path, rules, rule, fc.constantFrom("ask", "deny"), async (file, given, more, level) => {
      const before = await strictness(file, given);
      expect(
        await strictness(file, {
          ...given,
          allow: given.allow.toReversed(),
          ask: given.ask.toReversed(),
          deny: given.deny.toReversed(),
        }),
      ).toBe(before);
      expect(await strictness(file, { ...given, [level]: [...given[level], more] })).toBeGreaterThanOrEqual(before);
    }),
    { ...seeded, numRuns: 100 },
  );
});
