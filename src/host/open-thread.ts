import type { Thread } from "../agent/thread.ts";
import { type Draft, type Entry, latest, liveBranch, type Mode, type ThreadInfo } from "../protocol/entries.ts";
import { HearthError, HeldElsewhere } from "../protocol/errors.ts";
import type { Delta, Event } from "../protocol/events.ts";
import { lane } from "../protocol/lane.ts";
import type { Artifacts } from "../store/artifacts.ts";
import { shortId } from "../store/ids.ts";
import type { Env } from "../store/paths.ts";
import type { TrustedFiles } from "../store/project-files.ts";
import type { Values } from "../store/settings-file.ts";
import type { Settings } from "../store/settings-table.ts";
import { type AppendOptions, LEASE_MS, type Store } from "../store/store.ts";
import { keysIn, keyVariables, type NamedKey, redact, withoutKeys } from "./keys.ts";
import type { Services } from "./services.ts";

const MOST_HELD_BACK = 200;

/** A thread's entries in memory, kept in step with the store. */
export class OpenThread implements Thread {
  readonly id: string;
  readonly cwd: string;
  readonly artifacts: Artifacts;
  entries: Entry[] = [];
  mode: Mode = "build";
  trusted: TrustedFiles = new Map();
  /** Another process has given the thread another model. */
  onOtherModel?: () => void;
  /** Those of its options that a client gave, and not only the host. */
  asked: Values = {};
  spawners: readonly string[] = [];
  /** It has been given other options. */
  onConfigured?: () => Promise<void>;
  private readonly store: Store;
  private readonly writing = lane();
  /** The newest entries, which were appended as `lazy` and are not in the store yet. */
  private unsaved: Entry[] = [];
  private lease?: { users: number; taken: Promise<void>; renewal: Timer };
  private caughtUp?: Promise<void>;
  private keyNames: string[] = [];
  private keys: NamedKey[] = [];
  /** Another host goes on with the thread, so nothing that still runs here may write or be seen. */
  fenced = false;

  constructor(
    info: ThreadInfo,
    public settings: Settings,
    /** What the face opened it with; they outrank every other source of settings. */
    public options: Values,
    private readonly services: Services,
    /** Where its settings and trust come from: for a child, the folder of its first ancestor. */
    readonly settingsFolder = info.cwd,
    readonly parent?: OpenThread,
  ) {
    this.id = info.id;
    this.cwd = info.cwd;
    this.store = services.store;
    this.artifacts = services.artifacts.of(info.id);
  }

  /** It gains no right by the host's flags or variables. */
  get bounded(): boolean {
    return this.parent?.bounded ?? this.spawners.length > 0;
  }

  get guestFolder(): string | undefined {
    return this.services.guestFolder;
  }

  get env(): Env {
    return withoutKeys(this.services.env, this.keyNames);
  }

  /** Reads the settings again, with these options added. */
  async configure(more: Values = {}): Promise<void> {
    const options = this.services.settings.within(this.services.role.options, { ...this.options, ...more });
    const { settings, trusted } = await this.services.settings.load(this.settingsFolder, options, this.bounded);
    Object.assign(this, { settings, trusted, options, asked: { ...this.asked, ...more } });
    await this.onConfigured?.();
  }

  /** Stores the settings that belong to the thread, if they have changed. */
  async recordOptions(): Promise<void> {
    const values = this.services.settings.sticky(this.settings, this.parent ? {} : this.asked);
    if (!Bun.deepEquals(values, latest(this.entries, "options")?.values ?? {}))
      await this.append({ kind: "options", data: { values } });
  }

  async history(after = 0): Promise<Entry[]> {
    await this.load();
    const { entries } = this;
    // With a single branch, all that was stored up to now is in memory already.
    if (entries.at(-1)?.seq !== entries.length) {
      const { unsaved } = this;
      const stored = await this.store.entries(this.id, after);
      return [...stored, ...unsaved.filter(({ seq }) => seq > (stored.at(-1)?.seq ?? after))];
    }
    return [...entries.slice(after), ...(await this.store.entries(this.id, Math.max(after, entries.length)))];
  }

  async rewind(to: string | null): Promise<void> {
    const history = await this.history();
    const branch = liveBranch(history.slice(0, history.findIndex((entry) => entry.id === to) + 1));
    const from = this.entries.at(-1)?.id;
    if ((to && branch.length === 0) || !from) throw new HearthError("not_found", `The thread has no entry ${to}.`);
    const { mode } = this;
    const grants = latest(this.entries, "grants");
    await this.append({ kind: "rewind", data: { from } }, { branch, sync: true });
    if (mode !== (latest(branch, "mode")?.mode ?? "build")) await this.append({ kind: "mode", data: { mode } });
    if (grants || latest(branch, "grants")) await this.append({ kind: "grants", data: grants ?? { rules: [] } });
  }

  /** Runs `work` with the lease, after catching up with what other processes appended. Holds may overlap. */
  async hold<Result>(work: () => Promise<Result>): Promise<Result> {
    this.lease ??= {
      users: 0,
      taken: this.takeLease(),
      // A renewal that fails shows at the next append.
      renewal: setInterval(() => this.store.renew(this.id).catch(() => {}), LEASE_MS / 4),
    };
    const lease = this.lease;
    lease.users++;
    try {
      await lease.taken;
      return await work();
    } finally {
      if (--lease.users === 0) {
        clearInterval(lease.renewal);
        this.lease = undefined;
        // A lease that cannot be released lapses.
        if (!this.fenced) await this.store.release(this.id).catch(() => {});
      }
    }
  }

  private async takeLease(): Promise<void> {
    if (this.fenced) throw new HeldElsewhere("busy", `Thread ${this.id} has gone to another Hearth.`);
    const { services } = this;
    if (!(await this.store.lease(this.id, !!services.role.url && !this.parent))) await services.taken(this.id);
    await this.catchUp();
  }

  /** Writes no more from now on, if that is `safe` once the appends that have begun are done. */
  fence(safe: () => boolean): Promise<boolean> {
    return this.writing(async () => {
      if (!safe()) return false;
      this.fenced = true;
      await this.store.release(this.id);
      return true;
    });
  }

  /** Reads the entries, unless that has been done. It is put off so that a long thread opens as fast as a new one. */
  load(): Promise<void> {
    return this.caughtUp ?? this.catchUp();
  }

  catchUp(): Promise<void> {
    const read = (): Promise<void> => this.readAdded();
    this.caughtUp = this.caughtUp?.then(read, read) ?? read();
    return this.caughtUp;
  }

  private async readAdded(): Promise<void> {
    const known = this.entries.at(-1)?.seq ?? 0;
    const added = await this.store.entries(this.id, known);
    if (known > 0 && added.some((entry) => entry.kind === "model")) this.onOtherModel?.();
    const rewound = known > 0 && added.some((entry) => entry.kind === "rewind");
    if (added.length > 0)
      this.entries = liveBranch(rewound ? await this.store.entries(this.id) : [...this.entries, ...added]);
    if (added.length > 0) this.mode = latest(this.entries, "mode")?.mode ?? "build";
    const own = keyVariables(this.settings, latest(this.entries, "model")?.apiKeyEnv);
    this.keyNames = [...own, ...(this.parent?.keyNames ?? [])];
    this.keys = keysIn(this.services.env, this.keyNames, this.services.paths.data);
  }

  /** The value with any model key taken out of its texts. */
  redacted<Value>(value: Value): Value {
    return redact(value, this.keys);
  }

  /** `branch` is what the entry follows, when that is not the live branch. */
  append(
    draft: Draft,
    {
      id = shortId(10),
      branch,
      lazy,
      ...options
    }: AppendOptions & { id?: string; branch?: Entry[]; lazy?: boolean } = {},
  ): Promise<Entry> {
    return this.writing(async () => {
      if (this.fenced) throw new HearthError("lease_lost", `Thread ${this.id} has gone to another Hearth.`);
      const before = branch ?? this.entries;
      const position = {
        id,
        parent: before.at(-1)?.id ?? null,
        seq: (this.entries.at(-1)?.seq ?? 0) + 1,
        time: Date.now(),
      };
      const entry: Entry = { ...position, ...this.redacted(draft) };
      if (lazy && this.unsaved.length < MOST_HELD_BACK) this.unsaved.push(entry);
      else await this.save(entry, options);
      this.entries = before;
      this.entries.push(entry);
      if (entry.kind === "mode") this.mode = entry.data.mode;
      this.publish(branch ? { type: "branch", entries: [...branch] } : { type: "entry", entry });
      return entry;
    });
  }

  /** If the write fails, what was held back is lost here too, so that the thread goes on from what is stored. */
  private async save(entry: Entry, options: AppendOptions): Promise<void> {
    const earlier = this.unsaved;
    try {
      await this.store.append(this.id, entry, { ...options, earlier });
    } catch (error) {
      if (earlier.length > 0) {
        this.entries = this.entries.slice(0, -earlier.length);
        this.publish({ type: "branch", entries: [...this.entries] });
      }
      throw error;
    } finally {
      this.unsaved = [];
    }
  }

  emit(delta: Delta): void {
    this.publish(delta.type === "output" ? this.redacted(delta) : delta);
  }

  private publish(event: Delta | { type: "entry"; entry: Entry }): void {
    if (!this.fenced) this.services.feed.publish({ ...event, thread: this.id } as Event);
  }

  async post(text: string): Promise<void> {
    await this.store.addInput(this.id, { key: shortId(12), text: this.redacted(text), delivery: "note" });
  }
}
