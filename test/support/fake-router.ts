// A program shaped like llama-server as a router, for tests that have no engine. What a model does is in its name:
// "dies" ends while loading without the router noticing, "crashes" ends the router in its first reply, "mute" calls no tool.
import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const args = process.argv.slice(2);
if (args.includes("--help")) console.log("--models-preset PATH\n--load-mode none|mmap|mlock|mmap+mlock");
if (!args.includes("--port")) process.exit(0);
const flag = (name: string): string => args[args.indexOf(name) + 1];
const journal = process.env.FAKE_JOURNAL ?? "/dev/null";
const note = (line: string) => appendFileSync(journal, `${line}\n`);
const refuse = (code: number, message: string) => Response.json({ error: { code, message } }, { status: code });

type Flags = Record<string, string>;
let presets = new Map<string, Flags>();
const running = new Map<string, { flags: Flags; state: string; port: number; stop(): void; slot: string }>();

function readPresets(): void {
  const sections = readFileSync(flag("--models-preset"), "utf8").split(/^\[/m).slice(1);
  const flagsOf = (text: string): Flags =>
    Object.fromEntries([...text.matchAll(/^(\S+) = ([^#;\n]*)/gm)].map(([, name, value]) => [name, value]));
  presets = new Map(sections.map((text) => [text.slice(0, text.indexOf("]")), flagsOf(text)]));
}

function load(id: string, flags: Flags): void {
  const own = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => Response.json({}) });
  const { port } = own;
  const fault = id.includes("dies") ? "out of memory" : existsSync(flags.model) ? "" : "no such file";
  note(`load ${id} ${flags["ctx-size"]}${flags.mmproj ? " with a projector" : ""}`);
  if (flags["load-mode"] ?? flags.mmap ?? flags.mlock)
    note(`mode ${[flags["load-mode"], flags.mmap, flags.mlock].filter(Boolean)}`);
  running.set(id, { flags, port, state: fault ? "loading" : "loaded", stop: () => own.stop(true), slot: "" });
  if (!fault) return;
  console.log(`[${`${port}`.padStart(5)}] 0.00.100.200 E llama_model_load: error loading model: ${fault}`);
  own.stop(true);
}

async function chat(body, model): Promise<Response> {
  const prompt = JSON.stringify([body.tools, body.messages]).slice(0, -2);
  let cached = 0;
  while (cached < prompt.length && prompt[cached] === model.slot[cached]) cached++;
  model.slot = prompt;
  const asked = `${body.messages.at(-1).content}`;
  const frame = (value: unknown) => `data: ${JSON.stringify(value)}\n\n`;
  if (body.model.includes("crashes") && !readFileSync(journal, "utf8").includes("crash\n")) {
    note("crash");
    setTimeout(() => process.exit(139), 20);
    const start = frame({ choices: [{ delta: { content: "half" } }] });
    return new Response(new ReadableStream({ start: (stream) => stream.enqueue(start) }));
  }
  // A test ends the wait by making the file.
  const [, awaited] = /wait for (\S+)/.exec(asked) ?? [];
  if (awaited) note(`waiting ${body.model}`);
  while (awaited && !existsSync(awaited)) await Bun.sleep(10);
  const call = { index: 0, id: "c", function: { name: "read", arguments: '{"path":"notes.txt"}' } };
  const calls = asked.includes("notes.txt") && !body.model.includes("mute");
  const delta = calls ? { tool_calls: [call] } : { content: `${body.model} answers` };
  const details = { cached_tokens: cached >> 2 };
  const usage = { prompt_tokens: prompt.length >> 2, completion_tokens: 2, prompt_tokens_details: details };
  return new Response(`${frame({ choices: [{ delta, finish_reason: "stop" }], usage })}data: [DONE]\n\n`);
}

function slotAction(action: string, filename: string, model): Response {
  const path = join(model.flags["slot-save-path"], filename);
  note(action);
  if (action === "save") {
    writeFileSync(path, model.slot);
    return Response.json({ n_written: Buffer.byteLength(model.slot) });
  }
  model.slot = readFileSync(path, "utf8");
  return model.slot.startsWith("[") ? Response.json({ n_restored: model.slot.length >> 2 }) : refuse(400, "invalid");
}

Bun.serve({
  hostname: flag("--host"),
  port: flag("--port"),
  idleTimeout: 0,
  async fetch(request) {
    const { pathname, searchParams } = new URL(request.url);
    if (pathname === "/health") return Response.json({ status: "ok" });
    if (request.headers.get("authorization") !== `Bearer ${process.env.LLAMA_API_KEY}`) return refuse(401, "no key");
    if (pathname === "/models") {
      if (searchParams.has("reload")) readPresets();
      const statusOf = ({ state = "unloaded", port = 0 } = {}) => ({ value: state, args: ["--port", `${port}`] });
      return Response.json({ data: [...presets.keys()].map((id) => ({ id, status: statusOf(running.get(id)) })) });
    }
    const body = request.method === "POST" ? await request.json() : { model: searchParams.get("model") };
    const [flags, model] = [presets.get(body.model), running.get(body.model)];
    if (!flags) return refuse(404, "model is not found");
    if (pathname === "/models/load") {
      if (model) return refuse(400, "model is already running");
      load(body.model, flags);
      return Response.json({ success: true });
    }
    if (!model) return refuse(400, pathname === "/models/unload" ? "model is not running" : "model is not loaded");
    if (pathname === "/models/unload") {
      note(`unload ${body.model}`);
      model.stop();
      running.delete(body.model);
      return Response.json({ success: true });
    }
    if (pathname.startsWith("/slots/")) return slotAction(searchParams.get("action"), body.filename, model);
    if (pathname !== "/props") return chat(body, model);
    const slots = Number(model.flags.parallel);
    return Response.json({
      default_generation_settings: { n_ctx: model.flags["ctx-size"] / slots },
      total_slots: slots,
    });
  },
});
note("start");
