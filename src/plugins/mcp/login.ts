import { auth } from "@modelcontextprotocol/client";
import type { Dialog } from "../../agent/dialog.ts";
import { badUsage, HearthError, toFailure } from "../../protocol/errors.ts";
import { oneLine } from "../../protocol/text.ts";
import { within } from "../../protocol/waiting.ts";
import { openInBrowser } from "../../sdk/browser.ts";
import type { Env } from "../../store/paths.ts";
import { authFor, codeFlow, FLOW_OPTIONS, joinScopes, machineGrant } from "./oauth.ts";
import type { Server } from "./server.ts";

const PATIENCE_MS = 10 * 60_000;
const OPEN = "Open it in my browser";

async function show(name: string, url: URL, dialog: Dialog, env: Env): Promise<void> {
  if (!/^https?:$/.test(url.protocol)) throw new Error("its login page is no web address");
  const text = `To log in to ${name}, open this page on the machine that runs Hearth:\n\n${url.href}`;
  if (!dialog.choose) return dialog.warn(text);
  const chosen = await dialog.choose({ title: "Log in", text, options: [OPEN, "I have opened it myself"] });
  if (!chosen) throw new Error("it was cancelled");
  if (chosen !== OPEN) return;
  if (!openInBrowser(url.href, env)) dialog.warn(`No browser was found. ${text}`);
}

async function throughBrowser({ name, definition, login, scope: { env } }: Server, dialog: Dialog): Promise<void> {
  const { url: serverUrl, oauth = {} } = definition;
  const state = crypto.randomUUID();
  const returned = Promise.withResolvers<URLSearchParams>();
  const listener = Bun.serve({
    hostname: "127.0.0.1",
    port: oauth.callbackPort ?? 0,
    fetch(request) {
      const { searchParams } = new URL(request.url);
      if (searchParams.get("state") !== state) return new Response("This is not Hearth's login.", { status: 400 });
      returned.resolve(searchParams);
      return new Response("You can close this page and go back to Hearth.", { headers: { connection: "close" } });
    },
  });
  try {
    // A fixed port belongs to a client that was registered by hand, and other programs have it registered by this name.
    const redirectUrl = `http://${oauth.callbackPort ? "localhost" : "127.0.0.1"}:${listener.port}/callback`;
    const provider = codeFlow(definition, login, { redirectUrl, state, open: (url) => show(name, url, dialog, env) });
    const saved = login.read();
    const asked = joinScopes(oauth.scope, saved.scope);
    const scope = asked && joinScopes(saved.tokens?.scope, asked);
    const resourceMetadataUrl = URL.parse(saved.resourceMetadataUrl ?? "") ?? undefined;
    const options = { serverUrl, scope, resourceMetadataUrl, ...FLOW_OPTIONS };
    await within(auth(provider, options), Number.POSITIVE_INFINITY, dialog.signal);
    dialog.progress({ label: `Waiting for the login to ${name}` });
    if (!(await within(returned.promise, PATIENCE_MS, dialog.signal)))
      throw new Error("nobody came back in 10 minutes");
    const answer = await returned.promise;
    const authorizationCode = answer.get("code");
    if (!authorizationCode) throw new Error(answer.get("error_description") ?? answer.get("error") ?? "no code came");
    await auth(provider, { ...options, authorizationCode, iss: answer.get("iss") ?? undefined });
  } finally {
    void listener.stop();
  }
}

export async function logIn(server: Server, dialog: Dialog): Promise<void> {
  const { name, definition, login } = server;
  if (definition.type === "stdio" || !authFor(definition, login)) {
    const how = definition.type === "stdio" ? "is a local program" : "has an Authorization header";
    throw badUsage(`${name} ${how}, so there is nothing to log in to.`);
  }
  await server.stop();
  if (machineGrant(definition)) return;
  // A refusal says where to log in, and for what.
  await server.connect(dialog.signal).catch(() => dialog.signal.throwIfAborted());
  await throughBrowser(server, dialog).catch((error: unknown) => {
    throw new HearthError("mcp", `The login to ${name} failed: ${oneLine(toFailure(error).message, 300)}`);
  });
  await server.stop();
}
