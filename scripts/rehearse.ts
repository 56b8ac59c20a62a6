// Bun can put the bytecode that a start needs side by side, which saves 3 MiB of memory. It learns which from real runs.
import { mkdirSync } from "node:fs";
import { join } from "node:path";

const PATIENCE_MS = 10_000;
const ANSWER = "Rehearsed";

const frame = (delta: object, finish: string | null = null): string =>
  `data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason: finish }] })}\n\n`;

/** Answers as llama-server does: with a call, and after its result with a word. */
function standInEngine(): Bun.Server<undefined> {
  const read = { index: 0, id: "a", type: "function", function: { name: "read", arguments: '{"path": "."}' } };
  return Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    routes: {
      "/v1/models": Response.json({ data: [{ id: "stand-in", owned_by: "llamacpp" }] }),
      "/props": Response.json({ default_generation_settings: { n_ctx: 32768 }, total_slots: 1 }),
      async "/v1/chat/completions"(request) {
        const hasRead = (await request.text()).includes('"role":"tool"');
        const frames = hasRead
          ? frame({ content: `**${ANSWER}**.` }, "stop")
          : frame({ tool_calls: [read] }, "tool_calls");
        return new Response(`${frames}data: [DONE]\n\n`, { headers: { "content-type": "text/event-stream" } });
      },
    },
  });
}

/** Runs one turn with no UI and one in the terminal UI, all inside `scratch`. Gives the records that they left. */
export async function rehearse(program: string, scratch: string): Promise<string[]> {
  using engine = standInEngine();
  const cwd = join(scratch, "project");
  mkdirSync(cwd);
  const run = async (name: string, args: string[], terminal?: Bun.TerminalOptions): Promise<string[]> => {
    const record = join(scratch, `${name}.order`);
    const engines = JSON.stringify([engine.url.origin]);
    const env = { HOME: scratch, TERM: "xterm-256color", HEARTH_ENGINES: engines, BUN_BYTECODE_ORDER_OUT: record };
    const limit = { timeout: PATIENCE_MS, killSignal: "SIGKILL" } as const;
    const child = Bun.spawn([program, ...args], { cwd, env, terminal, stdout: "ignore", stderr: "ignore", ...limit });
    await child.exited;
    child.terminal?.close();
    return (await Bun.file(record).exists()) ? [record] : [];
  };
  let shown = "";
  const leave = (terminal: Bun.Terminal, bytes: Uint8Array): void => {
    shown += Buffer.from(bytes).toString();
    if (!shown.includes(ANSWER)) return;
    shown = "";
    // Ctrl+D, twice in case the turn has not ended.
    terminal.write("\x04\x04");
  };
  return [...(await run("headless", ["-p", "Look"])), ...(await run("terminal", ["Look"], { data: leave }))];
}
