import type { HostedBackend } from "../../src/store/settings-table.ts";
import { BEFORE, CHECKS, proofOf } from "./hosted-rules.ts";
import { STREAMS } from "./hosted-streams.ts";
import type { Body } from "./model-server.ts";

export type HostedReply =
  | string
  | Response
  | { thinking?: string; text?: string; calls?: [name: string, args: unknown][]; stop?: string; breaks?: string };

export const KEY = "sk-test-0123456789abcdef";

const yes = (...names: string[]) => Object.fromEntries(names.map((name) => [name, { supported: true }]));
const no = { supported: false };

function claude(id: string, types: string[], efforts: string[]): Body {
  const thinking = {
    supported: true,
    types: { adaptive: no, enabled: no, disabled: no, between_tools: no, ...yes(...types) },
  };
  const effort = { supported: efforts.length > 0, ...yes(...efforts) };
  const capabilities = { ...yes("image_input", "structured_outputs"), thinking, effort };
  return { id, type: "model", max_input_tokens: 200_000, max_tokens: 32_000, capabilities };
}

function routed(id: string, prompt: string, completion: string, more: object = {}): Body {
  return {
    id,
    context_length: 200_000,
    top_provider: { context_length: null, max_completion_tokens: 8192 },
    pricing: { prompt, completion },
    architecture: { input_modalities: ["text"] },
    supported_parameters: ["tools"],
    ...more,
  };
}

const MODELS = {
  anthropic: [
    claude("adaptive", ["adaptive", "between_tools"], ["low", "medium", "high", "max"]),
    claude("budgeted-20251001", ["enabled", "disabled"], []),
    claude("always", ["adaptive"], ["low", "medium", "high", "xhigh"]),
  ],
  responses: [{ id: "gpt" }, { id: "gpt-mini" }],
  openrouter: [
    routed("anthropic/claude", "0.000003", "0.000015", {
      pricing: {
        prompt: "0.000003",
        completion: "0.000015",
        input_cache_read: "0.0000003",
        input_cache_write: "0.00000375",
      },
      architecture: { input_modalities: ["text", "image"] },
      supported_parameters: ["tools", "reasoning"],
      reasoning: { mandatory: true, supported_efforts: ["high", "medium", "low"] },
    }),
    routed("openrouter/auto", "-1", "-1"),
    routed("openrouter/free", "0", "0"),
  ],
};
const PATHS = { anthropic: "/v1/messages", responses: "/v1/responses", openrouter: "/v1/chat/completions" };
export const USUAL_MODEL = { anthropic: "adaptive", responses: "gpt", openrouter: "anthropic/claude" };

export const refusal = (status: number, error: object, headers = {}): Response =>
  Response.json({ type: "error", error }, { status, headers });

/** Lists come two models to a page. */
function page(backend: HostedBackend, query: URLSearchParams): object {
  const all: Body[] = MODELS[backend];
  const from = Number(query.get("offset") ?? all.findIndex(({ id }) => id === query.get("after_id")) + 1);
  const data = all.slice(from, from + 2);
  const more = from + 2 < all.length;
  if (backend === "openrouter") return { data, links: { next: more ? "/api/v1/models?offset=2" : null } };
  return backend === "anthropic" ? { data, has_more: more, last_id: data.at(-1).id } : { object: "list", data };
}

/** A hosted API on loopback. A request that the real one would refuse gets a 400, and its reason goes to `faults`. */
export function hostedServer(backend: HostedBackend, script: HostedReply[] = []) {
  const requests: Body[] = [];
  const faults: string[] = [];
  const seen: { path: string; key: string | null }[] = [];
  const modelNamed = (id: string): Body =>
    MODELS[backend].find((model) => model.id.split(/-\d/)[0] === id.split(/:|-\d/)[0]);
  const missing = (id: string): Response => refusal(404, { type: "not_found_error", message: `model: ${id}` });

  function answer(body: Body): Response {
    const model = modelNamed(body.model);
    if (!model) return missing(body.model);
    try {
      CHECKS[backend](body, model);
    } catch (error) {
      faults.push((error as Error).message);
      return refusal(400, { type: "invalid_request_error", message: faults.at(-1) });
    }
    const step = requests.push(body);
    const reply = script.shift() ?? "The script has ended.";
    if (reply instanceof Response) return reply;
    const { thinking, text, calls = [], stop, breaks } = typeof reply === "string" ? { text: reply } : reply;
    const blocks = [
      ...(thinking === undefined ? [] : [{ thinking, proof: proofOf(thinking, BEFORE[backend](body)) }]),
      ...(text ? [{ text }] : []),
      ...calls.map(([name, args], at) => ({ name, args, id: `call_${backend}_${step}_${at}` })),
    ];
    const events = STREAMS[backend](blocks, { stop });
    const sent = breaks === undefined ? events : [...events.slice(0, backend === "openrouter" ? -3 : -2), breaks];
    return new Response(sent.join(""), { headers: { "content-type": "text/event-stream" } });
  }

  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      const { pathname: path, searchParams } = new URL(request.url);
      const key = request.headers.get("authorization");
      seen.push({ path, key });
      const open = backend === "openrouter" && path === "/v1/models";
      if (!open && key !== `Bearer ${KEY}`)
        return refusal(401, { type: "authentication_error", message: `Incorrect key: ${key?.slice(7)}` });
      if (backend === "anthropic" && !request.headers.has("anthropic-version"))
        return refusal(400, { type: "invalid_request_error", message: "anthropic-version: header is required" });
      if (path === PATHS[backend]) return answer(await request.json());
      if (path === "/v1/models") return Response.json(page(backend, searchParams));
      if (path === "/v1/key") return Response.json({ data: { limit_remaining: null } });
      const [, id] = path.split("/v1/models/");
      if (id) return modelNamed(id) ? Response.json(modelNamed(id)) : missing(id);
      return new Response("not found", { status: 404 });
    },
  });
  const url = server.url.origin;
  const options = { backend, baseUrl: url, model: USUAL_MODEL[backend], apiKeyEnv: "TEST_KEY" };
  return { url, options, requests, faults, seen, script, [Symbol.dispose]: () => void server.stop(true) };
}
