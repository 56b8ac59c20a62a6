import { randomBytes } from "node:crypto";
import type { Storage } from "../../sdk/plugin.ts";

const KEY = "sessions";
/** Of each kind for each token, so that none can push out another's. The oldest gives way. */
const MOST = 100;
const SECONDS = { session: 30 * 24 * 3600, code: 300 };

/** A browser's session, or a code that buys one. It ends with the token that it was made from. */
export interface Pass {
  kind: keyof typeof SECONDS;
  /** It opens nothing, and can be shown. */
  id: string;
  hash: string;
  /** The hash of that token. */
  by: string;
  /** The session that made the code, which ends with that too. */
  from?: string;
  browser?: string;
  created: number;
  expires: number;
}

const random = (): string => randomBytes(24).toString("base64url");
/** A fast hash is enough for this many random bits, and makes all lengths equal for a comparison. */
export const hashOf = (secret: string): string => Bun.SHA256.hash(secret, "hex");
const holding = (all: Pass[] = []): Pass[] => all.filter(({ expires }) => expires > Date.now());

/** Only hashes are kept. */
export class Sessions {
  constructor(private readonly storage: Storage) {}

  async all(kind: Pass["kind"]): Promise<Pass[]> {
    return holding(await this.storage.get<Pass[]>(KEY)).filter((pass) => pass.kind === kind);
  }

  async make(given: Pick<Pass, "kind" | "by" | "from" | "browser">): Promise<{ secret: string; seconds: number }> {
    const secret = given.kind === "code" ? random() : `${random()}.${random()}`;
    const [created, seconds, id] = [Date.now(), SECONDS[given.kind], randomBytes(5).toString("hex")];
    const pass = { ...given, id, hash: hashOf(secret), created, expires: created + seconds * 1000 };
    await this.storage.update<Pass[]>(KEY, (stored) => {
      const all = [...holding(stored), pass];
      const surplus = all.filter(({ kind, by }) => kind === pass.kind && by === pass.by).slice(0, -MOST);
      return all.filter((other) => !surplus.includes(other));
    });
    return { secret, seconds };
  }

  async find(kind: Pass["kind"], secret: string): Promise<Pass | undefined> {
    const hash = hashOf(secret);
    return (await this.all(kind)).find((pass) => pass.hash === hash);
  }

  /** The same, and it holds no longer. Of two who take one code at once, one gets it. */
  async take(kind: Pass["kind"], secret: string): Promise<Pass | undefined> {
    const found = await this.find(kind, secret);
    return found && (await this.end(({ hash }) => hash === found.hash))[0];
  }

  /** Gives those that it has ended. */
  async end(meant: (pass: Pass) => boolean): Promise<Pass[]> {
    let ended: Pass[] = [];
    await this.storage.update<Pass[]>(KEY, (stored) => {
      const all = holding(stored);
      ended = all.filter(meant);
      return all.filter((pass) => !ended.some(({ id }) => id === pass.id || id === pass.from));
    });
    return ended;
  }
}
