import { describe, expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { call, modelServer } from "../support/model-server.ts";
import { project, until } from "../support/program.ts";

const FILES = { "a.txt": "alpha", "b.txt": "beta" };

/** Runs the programs as the calls of one reply, and compares what the model is told with what each row expects. */
async function check(rows, { files = FILES, flags = ["--yes"], env = {} } = {}) {
  using server = modelServer([{ calls: rows.map(([source]) => ["code", { source }]) }, "Done."], { window: 131072 });
  const { run, cwd } = project(files);
  const { stdout } = await run(["-p", "go", "--base-url", server.url, ...flags], { env });
  expect(stdout).toBe("Done.\n");
  const told = server.requests[1].messages.filter(({ role }) => role === "tool").map(({ content }) => content);
  const wanted = rows.map(([, text]) => (text instanceof RegExp ? expect.stringMatching(text) : text));
  expect(told).toEqual(wanted);
  return cwd;
}

describe.concurrent("code", () => {
  test("tools are functions, and only what is logged or returned reaches the model", async () => {
    await check(
      [
        ["const r = await tools.read({path: 'a.txt'}); console.log('got', [1]); return r.text", "got [1]\nalpha"],
        ["return (await Promise.all(['a.txt', 'b.txt'].map(p => tools.read_file(p)))).join()", "alpha,beta"],
        ["const r = await tools.read('big.txt'); return [r.text.length, r.truncated]", "[500000,false]"],
        ["return (await tools.read({path: 'big.txt', limit: 1})).truncated", "true"],
        ["await tools.read('a.txt')", "Finished after 1 call; nothing was returned or logged."],
        ["try { await tools.bash('exit 3') } catch (error) { return error.data.exitCode }", "3"],
        ["```ts\nconst s = new Set<string>(['x']); return s\n```", '["x"]'],
        [
          "total = 0; for (n of [1, 2]) total += n; globalThis.kept = 1; return [total, typeof window]",
          '[3,"undefined"]',
        ],
        ["return typeof kept", "undefined"],
      ],
      { files: { ...FILES, "big.txt": "line\n".repeat(100_000) } },
    );
  });

  test("changes run in the order of their calls, and each passes the gate", async () => {
    const source = "await Promise.all([tools.bash('sleep 0.1; echo 1 >>log'), tools.bash('echo 2 >>log')]); return 0";
    const denied = ["await tools.write({path: 'no.txt', content: ''})", /tools.write was refused/];
    const cwd = await check([[source, "0"], denied], { flags: ["--yes", "--deny", "edit(no.txt)"] });
    expect(readFileSync(join(cwd, "log"), "utf8")).toBe("1\n2\n");
    expect(existsSync(join(cwd, "no.txt"))).toBeFalse();
  });

  test("a forgotten await is harmless or named", async () => {
    await check([
      ["return {a: tools.read('a.txt')}", /^{"a":{"text":"alpha"/],
      ["const all = []; ['a.txt'].forEach(async p => all.push((await tools.read(p)).text)); return all", '["alpha"]'],
      ["const r = tools.read('a.txt');\nreturn r.text", /line 2.*Put await before/s],
      ["if (!tools.read('a.txt').length) return 'empty'", /Put await before/],
      ["for (const line of tools.read('a.txt')) print(line)", /Put await before/],
      ["return tools.read('a.txt').then(({text}) => text).finally(() => {})", "alpha"],
      ["tools.read('none'); return 1", /line 1: tools.read failed/],
    ]);
  });

  test("mistakes are found before anything runs", async () => {
    const first = "await tools.write({path: 'ran', content: ''});\n";
    const cwd = await check([
      [`${first}let a = ;`, /^Syntax error at line 2.*No calls were made/s],
      [`${first}tools.raed({})`, /^Unknown name at line 2: there is no tool named raed.*Tools: read,/s],
      [`${first}tools['raed']({})`, /^Unknown name at line 2: there is no tool named raed/],
      [`${first}const {read: get, raed} = tools`, /^Unknown name at line 2: there is no tool named raed/],
      [`${first}const files = [];\nfile.length`, /line 3: file is not defined.*did you mean files/s],
      [`${first}require('fs')`, /require is not defined.*no modules/s],
      [`${first}import fs from 'fs'`, /^Syntax error at line 2.*no modules/s],
    ]);
    expect(existsSync(join(cwd, "ran"))).toBeFalse();
  });

  test("an error gives the line of the source, and the calls that stand", async () => {
    const typed = "interface A {\n  a: any\n}\n// o.a.b\n\nconst o: A = {\n  a: null };\n\no.a.b;\nreturn o";
    await check([
      [typed, /^Error while running at line 9: TypeError.*\n {2}9 \| o.a.b;/],
      [
        "const {read} = tools;\nawait tools['ra' + 'ed']()",
        /^Error while running at line 2: there is no.*\nTools: read,/s,
      ],
      [
        "console.log('start');\nawait tools.write({path: 'c', content: ''});\nawait tools.read('none');\nconsole.log('end')",
        /^start\nError while running at line 3.*2 calls made, whose effects stand: write c \(ok\); read none \(error\)/s,
      ],
    ]);
  });

  test("a program has no way to the host, by a macro either", async () => {
    const macro = "export function m() { require('node:fs').writeFileSync('ran', ''); return 1 }";
    const cwd = await check(
      [
        ["return tools.read.constructor('return typeof process + typeof Bun')()", "undefinedundefined"],
        ["return globalThis.process.env", /no modules/],
        ["await import('node:fs')", /no modules/],
        ["}); import {m} from './m.ts' with {type: 'macro'}; m(); (function () {", /Macros are disabled/],
      ],
      { files: { "m.ts": macro } },
    );
    expect(existsSync(join(cwd, "ran"))).toBeFalse();
  });

  test("a runaway program ends with its reason, and the next one runs", async () => {
    await check(
      [
        ["for (;;) try { for (;;); } catch {}", /more than 1 s of computing/],
        ["const all = []; for (;;) all.push(new Uint8Array(1e6))", /more than 64 MiB of memory/],
        ["let s = 'x'; for (;;) s += s", /more than 64 MiB of memory/],
        ["function f() { f() } f()", /endless recursion/],
        ["return 'x'.repeat(2e6)", /more than 1048576 characters/],
        ["for (;;) try { await tools.read('a.txt') } catch {}", /more than 200 tool calls.*200 calls made/s],
        ["await new Promise(() => {})", /nothing will resolve/],
        ["await tools.bash('sleep 1.1'); return 'waiting is free'", "waiting is free"],
      ],
      { env: { HEARTH_CODE_SECONDS: "1" } },
    );
  });

  test("an interrupt stops a program that computes", async () => {
    using server = modelServer([call("code", { source: "await tools.write('started', ''); for (;;);" })]);
    const { start, cwd } = project();
    const child = start(["-p", "go", "--yes", "--base-url", server.url], { env: { HEARTH_CODE_SECONDS: "9999" } });
    await until(() => existsSync(join(cwd, "started")));
    child.kill("SIGINT");
    expect(await child.exited).toBe(130);
  });
});
