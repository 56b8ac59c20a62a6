import { HearthError, toFailure } from "../../protocol/errors.ts";
import type { Host, MethodName, MethodRow } from "../../protocol/methods.ts";
import { oneLine } from "../../protocol/text.ts";
import type { Admitted } from "./guard.ts";
import { type Limits, Slots } from "./limits.ts";
import { headersFor, json, refusal } from "./replies.ts";

/** These act for whoever calls, and only the server says who that is. */
const PERSONAL = /^(?:access|push|worker)\./;

/** A worker's token opens the paths of the methods `worker.*` and no other, and no other token opens those. */
export function checkKind(path: string, { worker = false }: Admitted): void {
  if (worker === path.startsWith("worker.")) return;
  const cause = worker
    ? "This is a worker's token, which is only for hearth worker."
    : "That takes a worker's token. Make one on the server with: hearth tokens add NAME --worker";
  throw new HearthError("forbidden", cause);
}

function overNetwork(name: string, given: unknown, caller: Admitted): unknown {
  if (PERSONAL.test(name)) return { ...Object(given), caller: { name: caller.name, session: caller.session } };
  return name === "settings.list" ? { reveal: false, ...Object(given) } : given;
}

export async function paramsOf({ body, headers }: Request, mostBytes: number): Promise<unknown> {
  const tooLarge = (): Error => new HearthError("too_large", `The body is over ${mostBytes / 1024} KiB.`);
  if (Number(headers.get("content-length")) > mostBytes) throw tooLarge();
  const pieces: Uint8Array[] = [];
  let bytes = 0;
  for await (const piece of body ?? []) {
    bytes += piece.length;
    if (bytes > mostBytes) throw tooLarge();
    pieces.push(piece);
  }
  try {
    return JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(Buffer.concat(pieces)).trim() || "{}");
  } catch {
    throw new HearthError("parse_error", "The body is not JSON in UTF-8.");
  }
}

/** Sends line feeds until the outcome is known, so that the client and a proxy see that the connection lives. */
function withHeartbeats(answer: Promise<unknown>, everyMs: number): Response {
  let timer: Timer | undefined;
  const body = new ReadableStream<string>({
    start(stream) {
      stream.enqueue("\n");
      timer = setInterval(() => stream.enqueue("\n"), everyMs);
      const finish = (outcome: unknown): void => {
        if (!timer) return;
        clearInterval(timer);
        stream.enqueue(`${JSON.stringify(outcome)}\n`);
        stream.close();
      };
      answer.then(finish, (error: unknown) => finish({ error: toFailure(error) }));
    },
    cancel() {
      clearInterval(timer);
      timer = undefined;
    },
  });
  return new Response(body, { headers: headersFor("application/json") });
}

/** `POST /api/METHOD`, for each row of the host's table that may go over the network. */
export class Calls {
  private readonly rows: Map<string, MethodRow>;
  private readonly slots: Slots;

  constructor(
    private readonly host: Host,
    rows: readonly MethodRow[],
    private readonly limits: Limits,
  ) {
    this.rows = new Map(rows.map((row) => [row.name, row]));
    this.slots = new Slots(limits.calls, "calls");
  }

  check(name: string, caller: Admitted): void {
    const row = this.rows.get(name);
    if (!row) throw new HearthError("unknown_method", `There is no method ${oneLine(name)}. See /api/openapi.json.`);
    if (row.reach === "local") throw new HearthError("forbidden", `${name} is not served over the network.`);
    if (caller.readOnly && row.reach !== "read")
      throw new HearthError("forbidden", `This token is read-only, and cannot call ${name}.`);
  }

  /** `received` is told when the body has arrived, after which the call may take as long as it needs. */
  async answer(name: string, request: Request, caller: Admitted, received: () => void): Promise<Response> {
    const { limits } = this;
    const release = this.slots.take(caller.name);
    // The slot is held until the host has answered, also if the client has left.
    const answer = paramsOf(request, caller.readOnly ? limits.readOnlyBodyBytes : limits.bodyBytes)
      .then(async (given) => {
        received();
        const params = overNetwork(name, given, caller);
        return { result: (await this.host.call(name as MethodName, params as never, request.signal)) ?? null };
      })
      .finally(release);
    const whole = answer.then(json, refusal);
    if (!/\bheartbeat\b/i.test(request.headers.get("prefer") ?? "")) return whole;
    const late = Promise.withResolvers<undefined>();
    const timer = setTimeout(late.resolve, limits.heartbeatMs);
    const early = await Promise.race([whole, late.promise]);
    clearTimeout(timer);
    return early ?? withHeartbeats(answer, limits.heartbeatMs);
  }
}
