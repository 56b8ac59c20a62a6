import { randomBytes, timingSafeEqual } from "node:crypto";
import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { badUsage, HearthError } from "../../protocol/errors.ts";
import type { SubcommandOutcome } from "../../protocol/methods.ts";
import { localTime } from "../../protocol/text.ts";
import type { PluginContext } from "../../sdk/plugin.ts";
import { writeAtomic } from "../../store/atomic.ts";
import { withLock } from "../../store/lock.ts";
import type { Caller } from "./contract.ts";
import { hashOf, Sessions } from "./sessions.ts";

export const OWNER = "owner";
const VARIABLE = "HEARTH_TOKEN";
/** Each named token has a key of its own, so that a request reads one however many there are. */
const PREFIX = "token:";
const MOST_TOKENS = 1000;

interface Named extends Caller {
  hash: string;
  created: number;
}

const callerOf = ({ name, readOnly, worker }: Caller): Caller => ({ name, readOnly, ...(worker && { worker }) });

const newToken = (): string => `hearth_${randomBytes(32).toString("base64url")}`;

/** The owner's token, in a file, and the named ones, of which only hashes are kept. */
export class Tokens {
  private readonly file: string;
  readonly sessions: Sessions;
  /** By hash. It only says where to look: the store is asked each time, so a revocation holds at once. */
  private names = new Map<string, string>();

  constructor(private readonly context: Pick<PluginContext, "storage" | "folder" | "env">) {
    this.file = join(context.folder, "token");
    this.sessions = new Sessions(context.storage);
  }

  /** Where the owner's token comes from. */
  get source(): string {
    return this.context.env[VARIABLE]?.trim() ? VARIABLE : this.file;
  }

  owner(): string {
    const token = this.context.env[VARIABLE]?.trim() || this.fromFile();
    if (/^[!-~]+$/.test(token)) return token;
    throw new HearthError("bad_settings", `${this.source} must hold one word of ASCII letters, digits and signs.`);
  }

  private fromFile(): string {
    const { file } = this;
    if (!existsSync(file)) withLock(`${file}.lock`, () => existsSync(file) || this.renew());
    if (statSync(file).mode & 0o077)
      throw new HearthError("bad_settings", `Other users can read ${file}. Delete it, and a new token is made.`);
    return readFileSync(file, "utf8").trim();
  }

  private renew(): void {
    writeAtomic(this.file, `${newToken()}\n`, 0o600);
  }

  private async named(): Promise<Named[]> {
    const all = await this.context.storage.list<Named>(PREFIX);
    this.names = new Map(all.map(({ hash, name }) => [hash, name]));
    return all.sort((a, b) => a.created - b.created);
  }

  async holders(): Promise<Omit<Named, "created">[]> {
    return [{ name: OWNER, readOnly: false, hash: hashOf(this.owner()) }, ...(await this.named())];
  }

  async holderOf(given: string): Promise<Caller | undefined> {
    const name = this.names.get(given);
    const known = name && (await this.context.storage.get<Named>(PREFIX + name));
    if (known && known.hash === given) return callerOf(known);
    // Only the owner's may have been chosen by a person, so that its hash is worth guessing.
    if (timingSafeEqual(Buffer.from(given), Buffer.from(hashOf(this.owner())))) return { name: OWNER, readOnly: false };
    const found = (await this.named()).find(({ hash }) => hash === given);
    return found && callerOf(found);
  }

  async check(token: string): Promise<Caller | undefined> {
    const pass = token.includes(".") && (await this.sessions.find("session", token));
    const holder = await this.holderOf(pass ? pass.by : hashOf(token));
    return holder && pass ? { ...holder, session: pass.id } : holder;
  }

  /** Or they would hold again if an earlier HEARTH_TOKEN came back. */
  async dropOrphans(): Promise<void> {
    const holders = await this.holders();
    await this.sessions.end(({ by }) => holders.every(({ hash }) => hash !== by));
  }

  async list(): Promise<SubcommandOutcome> {
    const named = (await this.named()).map((each) => ({ ...callerOf(each), created: each.created }));
    const rows = named.map(({ name, readOnly, worker, created }) => [
      name,
      worker ? "worker" : readOnly ? "read-only" : "full",
      localTime(created),
    ]);
    return { data: [{ name: OWNER, readOnly: false }, ...named], rows: [[OWNER, "full", this.source], ...rows] };
  }

  async add(given: string, rights: Omit<Caller, "name">): Promise<SubcommandOutcome> {
    if (rights.worker && rights.readOnly) throw badUsage("Give --worker or --read-only, not both.");
    const name = given.toLowerCase();
    if (!/^\w[\w.-]{0,63}$/.test(name))
      throw badUsage("A token's name is up to 64 letters, digits, dots and dashes, such as phone.");
    if ((await this.named()).length >= MOST_TOKENS)
      throw new HearthError("too_many", `There are ${MOST_TOKENS} tokens. Revoke one.`);
    const token = newToken();
    const caller = callerOf({ ...rights, name });
    await this.context.storage.update<Named>(PREFIX + name, (other) => {
      if (name === OWNER || other)
        throw new HearthError("exists", `There is a token named ${name}. Revoke it, or choose another name.`);
      return { ...caller, hash: hashOf(token), created: Date.now() };
    });
    return { data: { ...caller, token }, text: token };
  }

  async revoke(given: string): Promise<SubcommandOutcome> {
    const name = given.toLowerCase();
    const { hash } = (await this.holders()).find((each) => each.name === name) ?? {};
    const outcome = await this.remove(name);
    await this.sessions.end(({ by }) => by === hash);
    return outcome;
  }

  private async remove(name: string): Promise<SubcommandOutcome> {
    if (name === OWNER) {
      if (this.source === VARIABLE)
        throw badUsage(`The owner's token is ${VARIABLE}. Change that, and start the server again.`);
      withLock(`${this.file}.lock`, () => this.renew());
      return { data: { name }, text: `Revoked. The owner's new token is in ${this.file}.` };
    }
    await this.context.storage.update<Named | undefined>(PREFIX + name, (found) => {
      if (found) return undefined;
      throw new HearthError("not_found", `There is no token named ${name}. See: hearth tokens list`);
    });
    return { data: { name }, text: `Revoked ${name}.` };
  }
}
