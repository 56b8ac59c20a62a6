import { badUsage } from "../../protocol/errors.ts";
import type { Host } from "../../protocol/methods.ts";
import { paramsOf } from "./calls.ts";
import type { Guard } from "./guard.ts";
import { json } from "./replies.ts";

const MOST_BYTES = 4096;

/** A browser gives a cookie to every port of a host, so each server's has a name of its own. */
const cookieName = ({ headers }: Request): string => `hearth_${/:(\d+)$/.exec(headers.get("host") ?? "")?.[1] ?? ""}`;

/**
 * A session's token has two halves. Scripts cannot read the cookie's, and another program on this host, which the
 * browser sends the cookie too, never gets the page's.
 */
export function sessionToken(request: Request, proof: string | null): string | undefined {
  const cookie = new Bun.CookieMap(request.headers.get("cookie") ?? "").get(cookieName(request));
  return cookie && proof ? `${cookie}.${proof}` : undefined;
}

function setCookie(request: Request, value: string, maxAge: number): Record<string, string> {
  const secure = request.headers.get("origin")?.startsWith("https:");
  const cookie = new Bun.Cookie(cookieName(request), value, { httpOnly: true, sameSite: "strict", secure, maxAge });
  return { "set-cookie": cookie.serialize() };
}

/** Turns a token, or a single-use code, into a session. */
export async function signIn(host: Host, guard: Guard, request: Request, address: string): Promise<Response> {
  const { secret } = Object(await paramsOf(request, MOST_BYTES)) as { secret?: unknown };
  if (typeof secret !== "string") throw badUsage("Send a token or a code as `secret`.");
  const userAgent = request.headers.get("user-agent") ?? "";
  const session = await host.call("access.signIn", { secret: secret.trim(), userAgent });
  if (!session) throw guard.wrongToken(address);
  const [cookie = "", proof] = session.token.split(".");
  return json({ result: { proof, readOnly: session.readOnly } }, 200, setCookie(request, cookie, session.seconds));
}

export async function signOut(host: Host, request: Request): Promise<Response> {
  const { proof } = Object(await paramsOf(request, MOST_BYTES)) as { proof?: unknown };
  const token = sessionToken(request, typeof proof === "string" ? proof : null);
  if (token) await host.call("access.signOut", { token });
  return json({ result: null }, 200, setCookie(request, "", 0));
}
