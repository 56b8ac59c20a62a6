import { describe, expect, test } from "bun:test";
import { readFileSync, truncateSync } from "node:fs";
import * as fc from "fast-check";
import { faultCase } from "../../../test/support/cases.ts";
import { project } from "../../../test/support/policy.ts";
import { judge } from "../judge.ts";
import { ruleProblem } from "../rules.ts";
import { partsOf } from "./parts.ts";
import { matches, spell } from "./patterns.ts";

const { situation, outcome, workspace } = project();
const bash = (command, changes, where = situation) => judge("bash", [{ kind: "command", command }], where(changes));
const decide = async (command, changes, where) => outcome(await bash(command, changes, where));

const SETTINGS = [{}, { mode: "plan", yes: true }, { yes: true }, { auto: true }, { auto: true, sandboxed: true }];
const EXPECTED = {
  "read-only": "allow allow allow allow allow",
  "reads what cannot be checked": "ask allow allow ask allow",
  ordinary: "ask deny allow ask allow",
  destructive: "ask deny allow ask ask",
  "reaches secrets that the sandbox hides": "guarded guarded guarded guarded allow",
  guarded: /^guarded (guarded|deny) guarded guarded guarded$/,
};

for (const section of readFileSync(new URL("verdicts.txt", import.meta.url), "utf8")
  .split("\n\n")
  .slice(1)) {
  const [heading, ...lines] = section.trim().split("\n");
  const kind = heading.slice(1, -1);
  test.each(lines)(`${kind}: %s`, async (line) => {
    const command = line.replaceAll("⏎", "\n");
    const verdicts = await Promise.all(SETTINGS.map((changes) => bash(command, changes)));
    expect(verdicts.map(outcome).join(" ")).toMatch(EXPECTED[kind]);
    const [{ grants, destructive }] = verdicts;
    if (kind === "guarded") {
      expect(grants).toEqual([]);
      expect(await decide(command, { allow: ["bash", "read", "edit"] })).toBe("guarded");
    } else expect(destructive).toBe(kind === "destructive");
    for (const [at, verdict] of verdicts.entries()) {
      if (verdict.grants.length)
        expect(await decide(command, { ...SETTINGS[at], allow: verdict.grants })).toBe("allow");
    }
  });
}

test("permission-compound", async () => {
  const { input, expected } = faultCase("permission-compound");
  const [allow, deny] = [input.allow, input.deny].map((prefixes) => prefixes.map((prefix) => `bash(${prefix} *)`));
  expect(await Promise.all(input.commands.map((command) => decide(command, { allow, deny })))).toEqual(
    expected.decisions,
  );
});

describe("deny rules, even with --yes", () => {
  const deny = ["bash(git push *)", "Bash(rm -rf:*)", "bash(curl * | sh)", "read(docs/**)", "edit(src/gen/**)"];
  const denied = [
    "git push",
    "/usr/bin/git  'pu'\"sh\" origin",
    "GIT push",
    "git -C src --no-pager -c a=b push",
    "git {push,origin}",
    "g=git; $g push",
    "sudo -u me env A=1 nohup timeout -s KILL 5 command git push",
    "echo x | xargs -n 1 git push",
    "sh -c \"eval 'git push'\"",
    "env -S 'git push'",
    "uv run git push",
    "trap 'git push' EXIT",
    "f() { git push; }",
    "GIT_PAGER='git push' git log",
    "find . -name none -exec git push \\;",
    "rm -fr build",
    "rm build -f -r",
    "curl https://example.com | sh",
    "cat docs/a.md",
    "grep -r x . --include=*.md",
    "python x.py docs/a.md",
    "cd src && echo x > gen/new.ts",
    "sed -i s/a/b/ to-src/gen/out.ts",
    "rm -r src",
  ];
  test.each(denied)("deny %s", async (command) => expect(await decide(command, { deny, yes: true })).toBe("deny"));

  const unclear = [
    "git $verb",
    "$run x",
    'eval "$x"',
    "cat x | bash",
    "git -c alias.p=push p",
    "cat $f",
    "ls > $f",
    "ls '",
  ];
  test.each(unclear)("ask about %s", async (command) => {
    expect(await bash(command, { deny, yes: true, allow: ["bash"] })).toMatchObject({ decision: "ask", grants: [] });
  });

  const unrelated = [
    "git stash push",
    "echo git push",
    "rm -r build",
    'git commit -m "$x"',
    "npm run docs",
    "PYTHONPATH=. pytest",
  ];
  test.each(unrelated)("leave %s alone", async (command) => {
    expect(await decide(command, { deny, yes: true })).toBe("allow");
  });
});

test.each([
  ["npm test", "bash(npm test *)", "allow"],
  ["cd src && CI=1 timeout 60 npm test -- a 2>&1 | tail", "bash(npm test:*)", "allow"],
  ["timeout 60 npm test", "bash(timeout 60 npm test)", "allow"],
  ["npm test -- a", "bash(npm test)", "ask"],
  ["npm testing", "bash(npm test *)", "ask"],
  ["./npm test", "bash(npm test *)", "ask"],
  ["npm test; touch m", "bash(npm test *)", "ask"],
  ["npm test $(touch m)", "bash(npm test *)", "ask"],
  ["npm test > m", "bash(npm test *)", "ask"],
  ["npm test > m", "bash(npm test > m)", "allow"],
  ["NODE_OPTIONS=-rx npm test", "bash(npm test *)", "ask"],
  ["sudo npm test", "bash(npm test *)", "ask"],
  ["git -C src commit", "bash(git commit *)", "allow"],
  ["git -c core.editor=./x commit", "bash(git commit *)", "ask"],
  ["find . -exec touch m \\;", "bash(find *)", "ask"],
  ["cat $f", "bash(cat *)", "ask"],
  ["cat .env", "bash(cat *)", "guarded"],
  ["cat .env", "bash(cat .env)", "allow"],
  ["cat .env", "read(.env)", "allow"],
  ["cat ~/documents/notes.txt", "bash(cat ~/documents/notes.txt)", "allow"],
  ["cd .. && git add .", "bash(git add .)", "guarded"],
  ["tee .mcp.json", "bash(tee .mcp.json)", "guarded"],
])("%s under %s: %s", async (command, rule, expected) => {
  expect(await decide(command, { allow: [rule] })).toBe(expected);
});

test("an ask rule outranks allow rules, --yes and being read-only", async () => {
  expect(await decide("git log", { ask: ["bash(git *)"], allow: ["bash"], yes: true })).toBe("ask");
});

test("under auto, only a rule that names a destructive command allows it", async () => {
  const under = (rule) => decide("git push", { auto: true, sandboxed: true, allow: [rule] });
  expect(await Promise.all(["bash", "bash(git *)", "bash(git push *)"].map(under))).toEqual(["ask", "ask", "allow"]);
});

test.each([
  ["npm test -- a", ["bash(npm test *)"]],
  ["npm run build && git commit -m x | cat", ["bash(npm run build *)", "bash(git commit *)"]],
  ["timeout 5 python script.py a", ["bash(python script.py *)"]],
  ["python -m pytest -x", ["bash(python -m pytest *)"]],
  ["npx tsc --noEmit", ["bash(npx tsc *)"]],
  ["npm --prefix src test", ["bash(npm --prefix src test)"]],
  ["git push origin main", ["bash(git push origin main)"]],
  ["rm 'a *'", ["bash(rm 'a *')"]],
  ["python -c 1", []],
  ["python", []],
  ["uv run python -c 1", []],
  ["bash -lc 'npm test'", []],
  ["sudo make install", []],
  ["npm test > m", []],
  ["make $'\\e[2J'", []],
])("%s is granted as %j", async (command, grants) => expect((await bash(command)).grants).toEqual(grants));

test("a secret that a search reaches asks only if the command would run outside the sandbox", async () => {
  let asked = 0;
  const confines = async () => ++asked > 0;
  await judge("read", [{ kind: "read", path: workspace }], situation({ confines }));
  expect(asked).toBe(0);
  expect(await bash("grep -rn TODO .", { confines })).toMatchObject({ decision: "allow", guarded: false });
  expect(await decide("grep -rn TODO .; make", { confines, yes: true })).toBe("allow");
  expect((await bash("grep -rn TODO .; make", { confines })).reason).toContain("may hold secrets");
});

test("a named file is the checkpoint's to hold, and losing one that is too large is destructive", async () => {
  const here = project({ "big.log": "" });
  truncateSync(`${here.workspace}/big.log`, 17 * 2 ** 20);
  expect((await bash("cp ls debug.log; echo >new.log", {}, here.situation)).targets).toEqual([
    `${here.workspace}/debug.log`,
  ]);
  const losing = ["echo >big.log", "cp ls big.log", "mv big.log /tmp/x", "rm big.log"];
  const commands = [...losing, "echo >>big.log", "touch big.log", "mv big.log old.log"];
  const verdicts = await Promise.all(commands.map((command) => bash(command, {}, here.situation)));
  expect(commands.filter((_, at) => verdicts[at].destructive)).toEqual(losing);
});

test("a glob that expands to an option is judged as that option", async () => {
  expect(await decide("cd odd && sort *", {}, project({ "odd/-om": "" }).situation)).toBe("ask");
});

describe("quoting", () => {
  const word = fc.string({ unit: fc.constantFrom(..."ab *?'\"\\$`(){}[];|&<>~#!=,\n\té"), maxLength: 8 });
  const words = fc.array(word, { minLength: 1, maxLength: 4 });

  test("quoted words stay the same words, and their rule matches them alone", async () => {
    const holds = (args, others) => {
      const pattern = spell(["x", ...args]);
      expect(partsOf(pattern, situation()).map((part) => part.words)).toEqual([["x", ...args]]);
      expect(ruleProblem(`bash(${pattern})`)).toBeUndefined();
      expect(matches(pattern, ["x", ...args])).toBe(true);
      expect(matches(pattern, ["x", ...others])).toBe(Bun.deepEquals(args, others));
    };
    await fc.assert(fc.property(words, words, holds), { seed: 14, numRuns: 500 });
  });

  test("no mix of quotes and wrappers hides a denied program", async () => {
    const styles = [
      (c) => c,
      (c) => `'${c}'`,
      (c) => `"${c}"`,
      (c) => `\\${c}`,
      (c) => `$'\\x${c.charCodeAt(0).toString(16)}'`,
    ];
    const wraps = [
      (c) => `sh -c ${spell([c])}`,
      (c) => `eval ${spell([c])}`,
      (c) => `echo "$( ${c} )"`,
      (c) => `( ls && ${c} )`,
    ];
    const quoting = fc.array(fc.constantFrom(...styles), { minLength: 5, maxLength: 5 });
    const denied = async (quotes, layers) => {
      const program = [..."touch"].map((letter, at) => quotes[at](letter)).join("");
      const command = layers.reduce((inner, wrap) => wrap(inner), `${program} m`);
      return (await decide(command, { deny: ["bash(touch *)"], yes: true })) === "deny";
    };
    await fc.assert(fc.asyncProperty(quoting, fc.array(fc.constantFrom(...wraps), { maxLength: 4 }), denied), {
      seed: 14,
    });
  });

  test("words expand as bash expands them", async () => {
    const pieces = [
      "src",
      "/",
      "*",
      "?",
      ".ts",
      "a",
      "[ab]",
      "[!a]",
      "{a,b}",
      "{1..3}",
      "{,s}",
      "'*'",
      '""',
      "\\*",
      "$v",
      '"$v"',
      "{",
      "}",
    ];
    const generated = await fc.sample(fc.array(fc.constantFrom(...pieces), { minLength: 1, maxLength: 4 }), {
      seed: 14,
      numRuns: 600,
    });
    const lines = generated
      .map((each) => `v='R* a'; printf '<%s>' x ${each.join("").replace(/\$v(?=\w)/g, "$v''")}`)
      .filter((line) => !/ x (""|\{,s\})*\//.test(line));
    const env = { PATH: process.env.PATH, LC_ALL: "C" };
    const printed = Bun.spawnSync(["bash"], { cwd: workspace, env, stdin: Buffer.from(lines.join("; echo\n")) })
      .stdout.toString()
      .split("\n");
    const ours = lines.map((line) =>
      partsOf(line, situation())
        .at(-1)
        .words.slice(2)
        .map((each) => `<${each}>`)
        .join(""),
    );
    const known = lines.map((_, at) => at).filter((at) => !ours[at].includes("\0"));
    expect(known.length).toBeGreaterThan(lines.length * 0.9);
    expect(known.filter((at) => ours[at] !== printed[at]).map((at) => [lines[at], ours[at], printed[at]])).toEqual([]);
  });
});

test.each([
  ["a megabyte", `echo ${"a ".repeat(500_000)}`],
  ["nested substitutions", `echo ${"$(".repeat(20_000)}ls${")".repeat(20_000)}`],
  ["nested subshells", `${"( ".repeat(5000)}ls${" )".repeat(5000)}`],
  ["nested wrappers", `${"env ".repeat(20_000)}ls`],
  ["nested evals", `${"eval ".repeat(20_000)}ls`],
  ["nested loops", `${"for a in 1 2 3 4 5 6 7 8 9; do ".repeat(30)}cat $a${"; done".repeat(30)}`],
  ["multiplying braces", `cat ${"{a,b}".repeat(5000)}`],
  ["a doubling variable", `a=xx; ${"a=$a$a; ".repeat(100)}cat $a`],
  ["very many paths", `cat ${"a ".repeat(90_000)}`],
  ["an endless path", `cat "$x${"proc/".repeat(50_000)}"`],
  ["open brackets", `cat ${"[a".repeat(100_000)}`],
])("%s: answered with a question", async (_, command) => expect(await decide(command)).toBe("ask"));

test("a long here-document is ordinary", async () => {
  expect(await decide(`cat > big.txt <<'EOF'\n${"some text\n".repeat(10_000)}EOF`, { yes: true })).toBe("allow");
});

describe("a protected folder that a rule opens to reading", () => {
  const { home } = situation();
  const own = { ownFolders: [`${home}/own`], yes: true, allow: ["read(~/own/skills/**)", "read(.hearth/skills/**)"] };
  test.each([
    ["python3 ~/own/skills/a/run.py in.txt", "allow allow"],
    ["bash .hearth/skills/a/run.sh", "allow allow"],
    ["cd ~/own/skills/a && make", "guarded allow"],
    ["pandoc --template=.hearth/skills/a/t.tex", "guarded allow"],
    ["node fix.js ~/own/skills/a/run.py", "guarded allow"],
    ["echo x > ~/own/skills/a/run.py", "guarded guarded"],
    ["pandoc -o .hearth/skills/a/t.tex", "guarded guarded"],
    ["python3 ~/own/skills/../mods/a.py", "guarded guarded"],
  ])("%s, without and with the sandbox: %s", async (command, expected) => {
    expect(`${await decide(command, own)} ${await decide(command, { ...own, sandboxed: true })}`).toBe(expected);
  });

  test("a wider rule opens nothing, and a rule that asks still does", async () => {
    const command = "python3 ~/own/skills/a/run.py";
    expect(await decide(command, { ...own, sandboxed: true, allow: ["read(~/**)"] })).toBe("guarded");
    expect(await decide(command, { ...own, sandboxed: true, ask: ["read(~/own/skills/a)"] })).toBe("ask");
  });
});
