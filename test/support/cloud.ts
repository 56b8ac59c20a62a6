import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { findPaths } from "../../src/store/paths.ts";
import { type Body, modelServer, type Script } from "./model-server.ts";
import { scratch } from "./scratch.ts";

/** Hearth takes this for another machine, but it is loopback. So a guard that fails reaches only the test's server. */
export const FAR = "[::ffff:7f00:1]";
export const far = (url: string): string => url.replace("127.0.0.1", FAR);

/** A hosted API with the model `big`. `hits` holds every request that reached it. */
export function cloud(script: Script) {
  const behind = modelServer(script, { plain: true, window: 1e6 });
  const hits: { path: string; key: string | null }[] = [];
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      const path = new URL(request.url).pathname;
      hits.push({ path, key: request.headers.get("authorization") });
      if (path === "/v1/models") return Response.json({ data: [{ id: "big", context_length: 200_000 }] });
      return fetch(behind.url + path, {
        method: request.method,
        body: (await request.text()) || undefined,
        proxy: false,
      });
    },
  });
  const url = far(server.url.origin);
  return {
    url,
    hits,
    requests: behind.requests as Body[],
    options: { baseUrl: url, model: "big" },
    [Symbol.dispose]() {
      server.stop(true);
      behind[Symbol.dispose]();
    },
  };
}

/** A reply that states this usage, or none. */
export function billed(usage: object | undefined, text = "Done.", call?: [name: string, args: object]): Response {
  const calls = call && [{ index: 0, id: "a", function: { name: call[0], arguments: JSON.stringify(call[1]) } }];
  const choices = [{ delta: { content: text, tool_calls: calls }, finish_reason: call ? "tool_calls" : "stop" }];
  const headers = { "content-type": "text/event-stream" };
  return new Response(`data: ${JSON.stringify({ choices, usage })}\n\ndata: [DONE]\n\n`, { headers });
}

/** A home with the user's settings, and more files in its folder of settings. */
export function homeWith(settings: object, files: Record<string, string> = {}, home = scratch()): string {
  const { config } = findPaths({ HEARTH_HOME: home, HOME: home });
  for (const [name, text] of Object.entries({ "settings.json": JSON.stringify(settings), ...files })) {
    mkdirSync(join(config, name, ".."), { recursive: true });
    writeFileSync(join(config, name), text);
  }
  return home;
}

export const notices = ({ view }): string[] =>
  view.items.flatMap(({ kind, data }) => (kind === "notice" ? data.text : []));
