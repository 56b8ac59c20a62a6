import { HearthError } from "../../protocol/errors.ts";

const PATIENCE_MS = 10_000;

export interface Refusal {
  /** Hearth's own words: an error's or an endpoint's could hold the URL. */
  problem: string;
  passing: boolean;
  status?: number;
}

/** Posts once, and follows no redirect. Undefined means that it was taken. */
export async function postOnce(
  send: (init: RequestInit) => Promise<Response>,
  ending: AbortSignal,
): Promise<Refusal | undefined> {
  const late = AbortSignal.timeout(PATIENCE_MS);
  try {
    const signal = AbortSignal.any([ending, late]);
    const response = await send({ method: "POST", redirect: "manual", keepalive: false, signal });
    response.body?.cancel().catch(() => {});
    const { ok, status } = response;
    const problem = `it answered ${status}${status < 400 ? ", a redirect, which is not followed" : ""}`;
    return ok ? undefined : { problem, status, passing: status >= 500 || status === 408 || status === 429 };
  } catch (error) {
    ending.throwIfAborted();
    if (error instanceof HearthError) return { problem: error.message, passing: false };
    const code = /^\w{1,40}$/.exec(String((error as { code?: unknown }).code ?? ""))?.[0] ?? "no connection";
    const problem = late.aborted ? `it did not answer in ${PATIENCE_MS / 1000} s` : `it cannot be reached (${code})`;
    return { problem, passing: true };
  }
}
