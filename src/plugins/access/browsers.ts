import { HearthError } from "../../protocol/errors.ts";
import type { SubcommandOutcome } from "../../protocol/methods.ts";
import { localTime, oneLine } from "../../protocol/text.ts";
import type { Caller, Session, SignedIn } from "./contract.ts";
import { hashOf } from "./sessions.ts";
import { OWNER, type Tokens } from "./tokens.ts";

/** The first that fits counts, as browsers also name those that they descend from. */
const PROGRAMS = { Edge: /Edg/, Firefox: /Firefox|FxiOS/, Chrome: /Chrom|CriOS/, Safari: /Safari/ };
const SYSTEMS = {
  iPhone: /iPhone/,
  iPad: /iPad/,
  Android: /Android/,
  Windows: /Windows/,
  macOS: /Mac/,
  Linux: /Linux/,
};

function browserOf(userAgent: string): string {
  const among = (table: Record<string, RegExp>): string | undefined =>
    Object.keys(table).find((name) => table[name]?.test(userAgent));
  return [among(PROGRAMS) ?? "A browser", among(SYSTEMS)].filter(Boolean).join(" on ");
}

/** The browsers that are signed in. */
export class Browsers {
  constructor(private readonly tokens: Tokens) {}

  async signIn(secret: string, userAgent = ""): Promise<Session | undefined> {
    const { tokens } = this;
    const code = await tokens.sessions.take("code", secret);
    const hash = code?.by ?? hashOf(secret);
    const caller = await tokens.holderOf(hash);
    if (!caller) return undefined;
    if (caller.worker) throw new HearthError("forbidden", "That is a worker's token, which cannot sign in.");
    const made = await tokens.sessions.make({ kind: "session", by: hash, browser: browserOf(userAgent) });
    return { ...caller, token: made.secret, seconds: made.seconds };
  }

  /** The code stands for the caller's own token. */
  async invite({ name, session }: Pick<Caller, "name" | "session"> = { name: OWNER }): Promise<string> {
    const holder = (await this.tokens.holders()).find((each) => each.name === name);
    if (!holder) throw new HearthError("unauthorized", "The token has been revoked.");
    return (await this.tokens.sessions.make({ kind: "code", by: holder.hash, from: session })).secret;
  }

  async list(caller?: Pick<Caller, "session">): Promise<SignedIn[]> {
    const holders = await this.tokens.holders();
    return (await this.tokens.sessions.all("session")).map(({ id, by, browser = "", created, expires }) => {
      // A revoked token leaves none, so any other is the server's HEARTH_TOKEN, which this process may not have.
      const token = holders.find(({ hash }) => hash === by)?.name ?? OWNER;
      return { id, token, browser, created, expires, own: id === caller?.session };
    });
  }

  /** By its id, or `all`. */
  async end(given: string): Promise<number> {
    const id = given.trim().toLowerCase();
    const ended = await this.tokens.sessions.end((pass) => id === "all" || pass.id === id);
    if (ended.length > 0 || id === "all") return ended.filter(({ kind }) => kind === "session").length;
    throw new HearthError("not_found", `There is no session ${oneLine(given, 40)}. See: hearth tokens sessions`);
  }

  async table(): Promise<SubcommandOutcome> {
    const data = await this.list();
    if (data.length === 0) return { data, text: "No browser is signed in. Sign one in with: hearth web" };
    const rows = data.map(({ id, token, browser, created }) => [id, token, browser, localTime(created)]);
    return { data, rows: [["SESSION", "TOKEN", "BROWSER", "SINCE"], ...rows] };
  }
}
