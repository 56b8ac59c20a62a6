import { signal } from "@preact/signals";
import { backOff, type ConnectionState, connect } from "../../../../client/http.ts";
import { PASSING, parseReply } from "../../../../client/http-wire.ts";
import { HearthError, toFailure } from "../../../../protocol/errors.ts";
import type { Host } from "../../../../protocol/methods.ts";
import { socketFetch } from "./socket.ts";
import { stored } from "./stored.ts";

/** The page's half of its session. The other half is in a cookie that no script can read. */
export const session = stored<{ proof: string; readOnly: boolean } | undefined>("session", undefined);

export const connection = signal<ConnectionState | "connecting">("connecting");

export const host: Host = connect({
  url: new URL(".", location.href).href,
  token: "session",
  // The server has decided whether plain HTTP will do.
  insecure: true,
  fetch: socketFetch(() => session.peek()?.proof ?? ""),
  onState(state) {
    connection.value = state;
    if (state === "rejected") session.value = undefined;
  },
});

async function post(path: string, body: object): Promise<unknown> {
  const response = await fetch(path, { method: "POST", body: JSON.stringify(body) }).catch(() => undefined);
  const reply = parseReply((await response?.text()) ?? "");
  if (!reply) throw new HearthError("unreachable", "Hearth cannot be reached. Is `hearth serve` running?");
  if (reply.error) throw new HearthError(reply.error.code, reply.error.message);
  return reply.result;
}

export async function signIn(secret: string): Promise<void> {
  session.value = (await post("sign-in", { secret })) as typeof session.value;
}

export async function endSession(): Promise<void> {
  await post("sign-out", { proof: session.value?.proof });
  session.value = undefined;
}

/** Repeats a call that may be made twice until the server has answered it. */
export async function persist<Result>(call: () => Promise<Result>, stop: AbortSignal): Promise<Result> {
  for (let failures = 0; ; failures++) {
    stop.throwIfAborted();
    try {
      return await call();
    } catch (error) {
      if (!PASSING.includes(toFailure(error).code)) throw error;
    }
    await backOff(failures, stop);
  }
}
