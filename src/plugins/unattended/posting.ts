import { attempt } from "../../workspace/disk.ts";
import type { Webhook } from "./contract.ts";
import { FORMS, type Message } from "./forms.ts";

const PATIENCE_MS = 10_000;

export interface Refusal {
  /** Hearth's own words: an error's or an endpoint's could hold the URL. */
  problem: string;
  passing: boolean;
}

/** Posts once. Undefined means that it was taken. */
export async function post(
  { url: address, form }: { url: string; form: Webhook["form"] },
  message: Message,
  ending: AbortSignal,
): Promise<Refusal | undefined> {
  const url = new URL(address);
  const { headers, body } = FORMS[form].request(message);
  const login = `${url.username}:${url.password}`;
  if (login !== ":")
    headers.authorization = `Basic ${Buffer.from(attempt(() => decodeURIComponent(login)) ?? login).toString("base64")}`;
  Object.assign(url, { username: "", password: "" });
  headers["idempotency-key"] = message.id;
  const late = AbortSignal.timeout(PATIENCE_MS);
  try {
    const signal = AbortSignal.any([ending, late]);
    const response = await fetch(url, { method: "POST", headers, body, redirect: "manual", keepalive: false, signal });
    response.body?.cancel().catch(() => {});
    const { ok, status } = response;
    const problem = `it answered ${status}${status < 400 ? ", a redirect, which is not followed" : ""}`;
    return ok ? undefined : { problem, passing: status >= 500 || status === 408 || status === 429 };
  } catch (error) {
    ending.throwIfAborted();
    const code = /^\w{1,40}$/.exec(String((error as { code?: unknown }).code ?? ""))?.[0] ?? "no connection";
    const problem = late.aborted ? `it did not answer in ${PATIENCE_MS / 1000} s` : `it cannot be reached (${code})`;
    return { problem, passing: true };
  }
}
