import { join } from "node:path";
import { answerer } from "./mcp-server.ts";
import type { Body } from "./model-server.ts";
import { journalIn } from "./requests.ts";
import { scratch } from "./scratch.ts";

/** The entry for a server on standard input and output, and what that has seen. */
export function localServer(manner = "", more: Record<string, unknown> = {}) {
  const journal = join(scratch(), "journal");
  const seen = (): Body[] => journalIn(journal);
  const args = [join(import.meta.dir, "mcp-server.ts"), journal, manner];
  return {
    entry: { command: process.execPath, args, ...more },
    seen,
    starts: () => seen().filter((one) => one.started),
  };
}

/** The same server on streamable HTTP, with an OAuth issuer whose refresh tokens are good once. */
export function remoteServer({ guarded = false, posesAs = "" } = {}) {
  const answer = answerer();
  const state = { session: "first", issued: 0, valid: "", headers: [] as Headers[] };
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request): Promise<Response> {
      const { origin, pathname, searchParams } = new URL(request.url);
      if (pathname === "/.well-known/oauth-protected-resource")
        return Response.json({ resource: origin, authorization_servers: [origin] });
      if (pathname === "/.well-known/oauth-authorization-server") {
        const [authorization_endpoint, token_endpoint] = [`${origin}/authorize`, `${origin}/token`];
        const endpoints = { authorization_endpoint, token_endpoint, registration_endpoint: `${origin}/register` };
        return Response.json({ issuer: origin + posesAs, response_types_supported: ["code"], ...endpoints });
      }
      if (pathname === "/register") return Response.json({ ...((await request.json()) as Body), client_id: "hearth" });
      if (pathname === "/authorize")
        return Response.redirect(`${searchParams.get("redirect_uri")}?code=granted&state=${searchParams.get("state")}`);
      if (pathname === "/token") {
        const form = new URLSearchParams(await request.text());
        if (form.get("code") !== "granted" && form.get("refresh_token") !== `refresh-${state.issued}`)
          return Response.json({ error: "invalid_grant" }, { status: 400 });
        state.valid = `access-${++state.issued}`;
        return Response.json({
          access_token: state.valid,
          refresh_token: `refresh-${state.issued}`,
          token_type: "Bearer",
        });
      }
      if (!pathname.startsWith("/mcp")) return new Response(null, { status: 404 });
      if (request.method !== "POST") return new Response(null, { status: 405 });
      state.headers.push(request.headers);
      if (guarded && request.headers.get("authorization") !== `Bearer ${state.valid}`)
        return new Response(null, { status: 401 });
      if ((request.headers.get("mcp-session-id") ?? state.session) !== state.session)
        return new Response(null, { status: 404 });
      const message: Body = await request.json();
      if (message.id === undefined) return new Response(null, { status: 202 });
      const headers = { "content-type": "text/event-stream", "mcp-session-id": state.session };
      if (message.params?.name === "die") return new Response(": gone\n\n", { headers });
      if (message.params?.name === "hang") return new Response("x".repeat(40 * 2 ** 20), { headers });
      let events = message.params?.arguments?.chatter ? `: ${"x".repeat(2 ** 16)}\n\n`.repeat(600) : "";
      await answer(message, (reply) => {
        events += `data: ${JSON.stringify(reply)}\n\n`;
      });
      return new Response(events, { headers });
    },
  });
  return { url: `http://127.0.0.1:${server.port}/mcp`, state, [Symbol.dispose]: () => void server.stop(true) };
}
