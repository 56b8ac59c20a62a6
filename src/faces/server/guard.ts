import { X509Certificate } from "node:crypto";
import type { Caller, Listening } from "../../plugins/access/contract.ts";
import { HearthError } from "../../protocol/errors.ts";
import type { Host } from "../../protocol/methods.ts";
import type { Limits } from "./limits.ts";

const MINUTE_MS = 60_000;
const MOST_ADDRESSES = 10_000;
/** No stranger's page can have one of these as its own name. */
const NOT_BY_DNS = /^(?:localhost|[\d.]+|\[.*\])$/;

export interface Admitted extends Caller {
  token: string;
}

/** Decides who gets in. */
export class Guard {
  publicUrl?: URL;
  private readonly certificate?: X509Certificate;
  private readonly failures = new Map<string, number>();
  private countedSince = 0;

  constructor(
    private readonly host: Host,
    private readonly listening: Listening,
    private readonly limits: Limits,
  ) {
    this.certificate = listening.tls && new X509Certificate(listening.tls.cert);
  }

  /** A page of another site must not reach the server, also not by pointing its own name at this machine. */
  checkPlace({ headers }: Request): void {
    const { publicUrl, listening } = this;
    const own = URL.parse(`${listening.tls ? "https" : "http"}://${headers.get("host") ?? ""}`);
    const name = own?.hostname ?? "";
    const known = NOT_BY_DNS.test(name) || [listening.host.toLowerCase(), publicUrl?.hostname].includes(name);
    if (!own || !(known || this.certificate?.checkHost(name)))
      throw new HearthError("bad_host", "The server does not go by that name. Start it with --public-url.");
    const origin = headers.get("origin");
    // Behind a proxy the name is the public one while the scheme is not.
    const allowed = [
      publicUrl?.origin,
      name === publicUrl?.hostname && !NOT_BY_DNS.test(name) ? undefined : own.origin,
    ];
    if (origin !== null && !allowed.includes(origin))
      throw new HearthError("bad_origin", "Pages of other sites may not call the server.");
  }

  /** A right token gets in whatever its address has done: behind a proxy, the owner shares one with everybody. */
  async admit({ headers }: Request, addressOf: () => string): Promise<Admitted> {
    const [, token] = /^bearer +(\S+)$/i.exec(headers.get("authorization") ?? "") ?? [];
    const caller = token && (await this.host.call("access.check", { token }));
    if (caller) return { ...caller, token };
    if (!token) throw new HearthError("unauthorized", "Send the header Authorization: Bearer TOKEN.");
    throw this.wrongToken(addressOf());
  }

  wrongToken(address: string): HearthError {
    return this.countFailure(address) > this.limits.failuresPerMinute
      ? new HearthError("too_many_attempts", "The token is wrong, as too many from this address have been.")
      : new HearthError("unauthorized", "The token is wrong, or has been revoked.");
  }

  private countFailure(address: string): number {
    if (performance.now() - this.countedSince > MINUTE_MS) {
      this.failures.clear();
      this.countedSince = performance.now();
    }
    if (this.failures.size >= MOST_ADDRESSES && !this.failures.has(address)) return Number.POSITIVE_INFINITY;
    const failures = (this.failures.get(address) ?? 0) + 1;
    this.failures.set(address, failures);
    return failures;
  }
}
