// One loopback model for every program, in the four formats that they speak. What it does is named in the prompt.
import { chatEvents, eventStream } from "../../bench/wire.ts";
import { asMessages, asResponses } from "./vendor-mock.ts";

export const MOCK_WINDOW = 65_536;
/** As in `job-hold-pi1`. */
const JOB = /job-([a-z]+)-(\w+)/g;
const SHELL_TOOL = /^(?:bash|exec_command|run_shell_command)$/i;

export const answerTo = (id: string) => `Answer ${id}\n\n1. first\n2. second`;

function commandCall(tools: string[], id: string): [string, object] {
  const tool = tools.find((name) => SHELL_TOOL.test(name)) as string;
  const command = `touch made-${id}`;
  if (tool !== "exec_command") return [tool, { command, description: "Make a file" }];
  return [tool, { cmd: command, sandbox_permissions: "require_escalated", justification: "Make a file" }];
}

function speak(path: string, model: string, text: string, call?: [string, object]): Response {
  const stream = (events: string[]) =>
    new Response(events.join(""), { headers: { "content-type": "text/event-stream" } });
  if (path === "/v1/messages") return stream(asMessages({ text, calls: call && [call] }, model));
  if (path === "/v1/responses") return stream(asResponses({ text, calls: call && [call] }, model));
  if (path === "/v1/chat/completions") {
    const usage = { prompt_tokens: 1000, completion_tokens: 20, total_tokens: 1020 };
    return eventStream(
      chatEvents({ text: [text], call }, { usage: { ...usage, prompt_tokens_details: { cached_tokens: 400 } } }),
    );
  }
  const parts = [{ text }, ...(call ? [{ functionCall: { name: call[0], args: call[1] } }] : [])];
  const usageMetadata = {
    promptTokenCount: 1000,
    cachedContentTokenCount: 400,
    candidatesTokenCount: 20,
    totalTokenCount: 1020,
  };
  const reply = { candidates: [{ content: { role: "model", parts }, finishReason: "STOP" }], usageMetadata };
  return path.includes("stream") ? stream([`data: ${JSON.stringify(reply)}\n\n`]) : Response.json(reply);
}

/** The last job in a request decides: `say` answers, `hold` does once it is let go, `tool` runs a command first, `bad` fails. */
export function cliMock() {
  /** For each step, the jobs of its conversation. */
  const steps: string[][] = [];
  const gate = Promise.withResolvers<void>();
  const count = (job: string) => steps.filter((jobs) => jobs.at(-1) === job).length;
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    routes: {
      "/props": Response.json({ default_generation_settings: { n_ctx: MOCK_WINDOW }, total_slots: 8 }),
      "/v1/models": Response.json({ object: "list", data: [{ id: "local", object: "model", owned_by: "llamacpp" }] }),
    },
    async fetch(request) {
      const { pathname } = new URL(request.url);
      if (!/(?:messages|responses|completions|enerateContent)$/.test(pathname) || request.method !== "POST")
        return new Response("not found", { status: 404 });
      const { model, tools = [], text: form, max_tokens, messages, input, contents } = await request.json();
      const names = tools
        .flatMap((tool) => tool.functionDeclarations ?? tool)
        .map((tool) => (tool.function ?? tool).name);
      const jobs = [...JSON.stringify(messages ?? input ?? contents).matchAll(JOB)];
      const [job, kind, id] = jobs.at(-1) ?? [];
      if (!job || names.length === 0 || form?.format || max_tokens === 1) return speak(pathname, model, "Aside");
      steps.push(jobs.map(([whole]) => whole));
      if (kind === "hold") await gate.promise;
      if (kind === "bad")
        return Response.json(
          { type: "error", error: { type: "invalid_request_error", message: "broken thing" } },
          { status: 400 },
        );
      const runs = kind === "tool" && count(job) === 1;
      return runs
        ? speak(pathname, model, "Running it.", commandCall(names, id))
        : speak(pathname, model, answerTo(id));
    },
  });
  return { url: server.url.origin, steps, count, letGo: gate.resolve, [Symbol.dispose]: () => void server.stop(true) };
}
