import { expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import * as fc from "fast-check";
import { project } from "../../../test/support/policy.ts";
import { scratch } from "../../../test/support/scratch.ts";
import { judge } from "../judge.ts";
import { spell } from "./patterns.ts";

/** Ways to put a command inside another, in some of which bash runs it. */
const FRAMES = [
  ...`echo a; @ | true && @ | false || @ | echo a\n@ | ! @ | time @ | { @\n} | ( @\n) | if @\nthen :; fi | for i in 1; do @\ndone
  | case a in a) @\n;; esac | f() { @\n}; f | echo $( @\n) | echo "$( @\n)" | echo \`@\` | echo '$( @ )' | echo \\$( @ ) | v=$( @\n)
  | echo \${u:-$( @\n)} | echo "\${u:-"$( @\n)"}" | echo "\${u:-'$( @\n)'}" | echo \${PWD/a/$( @\n)} | echo $(( $( @\n) + 1 )) | (( $( @\n) + 1 ))
  | [[ -n $( @\n) ]] | [[ a =~ $( @\n) ]] | a[$( @\n)0]=1 | a=( $( @\n) ) | echo {a,$( @\n)} | : <<< $( @\n) | : <<E\n$( @\n)\nE\n: | : <<'E'\n$( @\n)\nE\n:
  | : <<-E\n\tE\n@ | echo a #\\\n@ | echo a#; @ | : # @ | echo $'\\''; @ | case $( @\n) in *) ;; esac | case a in $( @\n)) ;; esac | echo $[ $( @\n) 1 ]`
    .split(/\s+\| /)
    .map((frame) => (inner: string) => frame.replace("@", () => inner)),
  ...["eval %", "trap % EXIT", "command eval %", 'v=%; eval "$v"', "builtin eval %"].map(
    (frame) => (inner: string) => frame.replace("%", () => spell([inner])),
  ),
  (inner: string) => `echo "\${u:-$'${Buffer.from(`$( ${inner}\n)`).toHex().replace(/../g, "\\x$&")}'}"`,
  ...["[[ % -eq 1 ]]", "test -v %", "printf -v % a", "v=%; echo $((v))", `v=%; echo \${!v}`, "read % <<< a"].map(
    (frame) => (inner: string) => frame.replace("%", () => spell([`a[$( ${inner}\n)]`])),
  ),
];

test("a command that makes bash write a file is never taken for one that only reads", async () => {
  const nestings = await fc.sample(fc.array(fc.constantFrom(...FRAMES), { minLength: 1, maxLength: 3 }), {
    seed: 14,
    numRuns: 120,
  });
  const commands = nestings.map((frames, at) => frames.reduce((inner, frame) => frame(inner), `echo a > made${at}`));
  const cwd = scratch();
  const script = commands.map((command) => `( eval ${spell([command])} ) </dev/null`).join("\n");
  Bun.spawnSync(["bash"], { cwd, env: { PATH: process.env.PATH }, stdin: Buffer.from(script) });
  const made = new Set(readdirSync(cwd));
  const writers = commands.filter((_, at) => made.has(`made${at}`));
  expect(writers.length).toBeWithin(commands.length / 2, commands.length);

  const { situation } = project();
  const passed = [];
  for (const command of writers)
    if ((await judge("bash", [{ kind: "command", command }], situation())).decision === "allow") passed.push(command);
  expect(passed).toEqual([]);
});
