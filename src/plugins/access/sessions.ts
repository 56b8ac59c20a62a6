import { randomBytes } from "node:crypto";
import type { Storage } from "../../sdk/plugin.ts";

const KEY = "sessions";
/** The oldest gives way. */
const MOST = 200;

export const SESSION_SECONDS = 30 * 24 * 3600;
export const CODE_SECONDS = 300;

/** A browser's session, or a code that buys one. It ends with the token that it was made from. */
interface Pass {
  kind: "session" | "code";
  hash: string;
  /** The hash of that token. */
  by: string;
  expires: number;
}

const random = (): string => randomBytes(24).toString("base64url");
const hashOf = (secret: string): string => Bun.SHA256.hash(secret, "hex");
const matches = (kind: Pass["kind"], secret: string): ((pass: Pass) => boolean) => {
  const hash = hashOf(secret);
  return (pass) => pass.kind === kind && pass.hash === hash && pass.expires > Date.now();
};

/** Only hashes are kept. */
export class Sessions {
  constructor(private readonly storage: Storage) {}

  async make(kind: Pass["kind"], by: string): Promise<string> {
    const [secret, seconds] = kind === "code" ? [random(), CODE_SECONDS] : [`${random()}.${random()}`, SESSION_SECONDS];
    const pass = { kind, hash: hashOf(secret), by, expires: Date.now() + seconds * 1000 };
    await this.storage.update<Pass[]>(KEY, (all = []) =>
      [...all.filter(({ expires }) => expires > Date.now()), pass].slice(-MOST),
    );
    return secret;
  }

  /** The hash of the token behind it. */
  async behind(kind: Pass["kind"], secret: string): Promise<string | undefined> {
    return (await this.storage.get<Pass[]>(KEY))?.find(matches(kind, secret))?.by;
  }

  /** The same, and it holds no longer. Of two who take one code at once, one gets it. */
  async take(kind: Pass["kind"], secret: string): Promise<string | undefined> {
    if (!(await this.behind(kind, secret))) return undefined;
    let taken: Pass | undefined;
    await this.storage.update<Pass[]>(KEY, (all = []) => {
      taken = all.find(matches(kind, secret));
      return all.filter((pass) => pass !== taken);
    });
    return taken?.by;
  }
}
