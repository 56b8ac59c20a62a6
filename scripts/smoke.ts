// Uses each part that a compiled Hearth has to hold, as on a machine with no JavaScript runtime and no ripgrep.
import { copyFileSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { version } from "../package.json";
import { exec } from "../test/support/install-cache.ts";
import { call, modelServer, type Reply } from "../test/support/model-server.ts";
import { isolatedEnv } from "../test/support/program.ts";
import { scratch } from "../test/support/scratch.ts";

const SYSTEM_PROGRAMS = ["sh", "bash", "cat", "env", "git", "ps", "sleep", "tr"];
const PATIENCE_MS = 120_000;

export interface BareMachine {
  hearth: string;
  cwd: string;
  env: Record<string, string>;
  run(...args: string[]): Promise<string>;
}

/** A copy of the program alone in a folder, a fresh home, and a PATH with only a few of the system's programs. */
export function bareMachine(program: string, files: Record<string, string> = {}): BareMachine {
  const hearth = join(scratch(), "hearth");
  copyFileSync(program, hearth);
  const PATH = scratch();
  for (const name of SYSTEM_PROGRAMS) {
    const found = Bun.which(name);
    if (found) symlinkSync(found, join(PATH, name));
  }
  const cwd = scratch(files);
  const env = { ...isolatedEnv(scratch()), PATH };
  return { hearth, cwd, env, run: (...args) => exec([hearth, ...args], { cwd, env }) };
}

function expectIn(text: string, wanted: string): void {
  if (!text.includes(wanted)) throw new Error(`expected ${JSON.stringify(wanted)} in:\n${text.slice(0, 2000)}`);
}

/** What the model is given for one call. */
export async function resultOf({ run }: BareMachine, reply: Reply, ...flags: string[]): Promise<string> {
  using server = modelServer([reply, "Done."]);
  await run("-p", "go", "--base-url", server.url, ...flags);
  return server.requests[1].messages.at(-1).content;
}

async function servesPage({ hearth, cwd, env }: BareMachine): Promise<void> {
  await using server = Bun.spawn([hearth, "serve", "--port", "0"], { cwd, env, stderr: "ignore" });
  const url = Buffer.from((await server.stdout.getReader().read()).value ?? [])
    .toString()
    .trim();
  const page = await (await fetch(url)).text();
  expectIn(page, "<title>Hearth");
  const script = /<script[^>]* src="([^"]+)"/.exec(page)?.[1] ?? "no-script";
  expectIn((await fetch(new URL(script, url))).headers.get("content-type") ?? "", "javascript");
}

const FILES = { "notes/a.txt": "one\nkindling\n", "page.html": "<html><body><h1>Embers glow</h1></body></html>" };

const CHECKS: Record<string, (machine: BareMachine) => Promise<void>> = {
  "its version": async ({ run }) => expectIn(await run("--version"), version),
  "the demo": async ({ run }) => expectIn(await run("--demo", "-p"), "both checks pass"),
  "a search": async (machine) => expectIn(await resultOf(machine, call("search", { pattern: "kind.ing" })), "kindling"),
  async "a Code Mode program"(machine) {
    const source = 'const { text } = await tools.read({ path: "notes/a.txt" }); return text.toUpperCase();';
    expectIn(await resultOf(machine, call("code", { source }), "--code-mode"), "KINDLING");
  },
  async "reading a document"({ run }) {
    await run("corpus", "add", "page.html");
    expectIn(await run("corpus", "search", "embers"), "# Embers glow");
  },
  "the web page": servesPage,
  async "nothing was put beside it"({ hearth }) {
    const beside = readdirSync(join(hearth, ".."));
    if (beside.length > 1) throw new Error(`its folder holds ${beside.join(", ")}`);
  },
};

/** Throws at the first check that fails, and names it. */
export async function smokeTest(program: string, passed: (check: string) => void = () => {}): Promise<void> {
  const machine = bareMachine(program, FILES);
  const tooLate = Promise.withResolvers<never>();
  setTimeout(() => tooLate.reject(new Error("it did not end")), PATIENCE_MS).unref();
  for (const [name, check] of Object.entries(CHECKS)) {
    await Promise.race([check(machine), tooLate.promise]).catch((error: Error) => {
      throw new Error(`The smoke test failed at ${name}: ${error.message}`);
    });
    passed(name);
  }
}
