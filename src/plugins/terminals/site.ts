import { constants } from "node:os";
import { HearthError } from "../../protocol/errors.ts";
import { lane } from "../../protocol/lane.ts";
import { type Command, Control } from "./control.ts";
import { noTmux } from "./installed.ts";
import { EXIT_CODE } from "./launch.ts";
import { MODES_OPTION } from "./modes.ts";
import type { Server } from "./servers.ts";

/** A pane as tmux lists it. */
export interface Pane {
  id: string;
  window: string;
  /** Of its first process, while that runs. */
  pid?: number;
  exited: boolean;
  exitCode?: number;
  columns: number;
  rows: number;
  modes: string;
}

/** A terminal, as the site knows it. */
export interface Tenant {
  id: string;
  /** Without a pane, tmux does not have it. */
  found(pane: Pane | undefined): void;
  unreachable(why: string): void;
  output(escaped: string): void;
  /** Some of its output was missed. */
  missed(): void;
}

const FIELDS = ["pane_id", "window_id", "pane_pid", "pane_dead", EXIT_CODE, "pane_dead_status", "pane_dead_signal"]
  .concat("pane_width", "pane_height", MODES_OPTION, "bracket_paste_flag")
  .map((field) => `#{${field}}`);
const CHANGES = /^%(window-renamed|(unlinked-)?window-close|layout-change|session-changed|subscription-changed)$/;
/** For the deaths that tmux gives no notice of. It looks once a second. */
const DEATHS: Command = ["refresh-client", "-B", "deaths::#{W:#{P:#{pane_dead}}}"];
const [FIRST_RETRY_MS, LAST_RETRY_MS] = [250, 30_000];

function paneOf(line: string): [label: string, pane: Pane] {
  const [id = "", window = "", pid, dead, code, status, signal, columns, rows, modes = "", brackets, label = ""] =
    line.split(" ");
  const signalled = Number(signal) || (constants.signals as Record<string, number>)[`SIG${signal?.toUpperCase()}`];
  const exitCode = code || status ? Number(code || status) : signalled && 128 + signalled;
  const life = { exited: dead === "1" || code !== "", exitCode, pid: dead === "1" ? undefined : Number(pid) };
  // A tmux that tells of bracketed paste knows best.
  const known = brackets ? modes.replace("2004", "") + (brackets === "1" ? ",2004" : "") : modes;
  return [label, { id, window, ...life, columns: Number(columns), rows: Number(rows), modes: known }];
}

/** The one connection to a tmux server, kept up while it has terminals. */
export class Site {
  readonly tenants = new Set<Tenant>();
  private byPane = new Map<string, Tenant>();
  /** Output of panes that a listing is about to name. */
  private readonly early: [pane: string, escaped: string][] = [];
  private naming = 0;
  private control?: Control;
  private opening?: Promise<Control | undefined>;
  private listing?: Promise<void>;
  private retry?: Timer;
  private retryMs = FIRST_RETRY_MS;
  private released = false;
  /** Terminals come and go one at a time, so that none starts in a server that is ending. */
  readonly inTurn = lane();

  constructor(readonly server: Server) {}

  /** The connection, or nothing if the server does not run. With `create`, it is started. */
  async open(create = false): Promise<Control | undefined> {
    if (this.released) throw new HearthError("disconnected", "The server is ending.");
    const joined = this.opening;
    this.opening ??= this.connect(create);
    return (await this.opening) ?? (create && joined ? this.open(true) : undefined);
  }

  /** Runs the commands, and tells each tenant how it stands after them. */
  async list(control: Control, commands: Command[] = [], newcomer?: Tenant): Promise<void> {
    const { label } = this.server;
    const tenants = [...this.tenants];
    this.naming++;
    try {
      const format = [...FIELDS, label].join(" ");
      const replies = await control.ask(...commands, ["list-panes", "-a", "-F", format]);
      const panes = new Map(replies.at(-1)?.map(paneOf));
      if (newcomer) this.tenants.add(newcomer);
      for (const tenant of newcomer ? [...tenants, newcomer] : tenants) {
        const pane = panes.get(tenant.id);
        if (!this.tenants.has(tenant)) continue;
        if (pane) this.byPane.set(pane.id, tenant);
        tenant.found(pane);
      }
    } finally {
      this.naming--;
      for (const [pane, escaped] of this.early.splice(0)) this.output(pane, escaped);
    }
  }

  /** With the last tenant, a private server ends. */
  async leave(tenant?: Tenant): Promise<void> {
    if (tenant) this.tenants.delete(tenant);
    this.byPane = new Map([...this.byPane].filter(([, other]) => other !== tenant));
    if (this.tenants.size > 0) return;
    if (this.server.private) await this.control?.ask(["kill-server"]).catch(() => {});
    await this.disconnect();
  }

  /** Leaves all as it is. */
  release(): Promise<void> {
    this.released = true;
    return this.disconnect();
  }

  private async disconnect(): Promise<void> {
    const { control } = this;
    clearTimeout(this.retry);
    this.control = this.opening = undefined;
    await control?.close();
  }

  private async connect(create: boolean): Promise<Control | undefined> {
    clearTimeout(this.retry);
    this.byPane.clear();
    this.naming++;
    try {
      // So that `opening` is set before anything can clear it.
      await Promise.resolve();
      const control = this.dial(create);
      const greeting = await control.greeting;
      if (greeting === "none") throw noTmux();
      if (greeting === "ready") {
        await this.list(control, [...this.server.setup, DEATHS]);
        this.retryMs = FIRST_RETRY_MS;
        return control;
      }
      void this.disconnect();
      for (const tenant of this.tenants) tenant.found(undefined);
      return undefined;
    } catch (error) {
      void this.disconnect();
      if (!this.released) for (const tenant of this.tenants) tenant.unreachable((error as Error).message);
      this.reconnect(this.retryMs);
      this.retryMs = Math.min(this.retryMs * 2, LAST_RETRY_MS);
      throw error;
    } finally {
      this.naming--;
    }
  }

  private dial(create: boolean): Control {
    const control: Control = new Control(this.server.connect(create), this.server.place, {
      output: (pane, escaped) => this.output(pane, escaped),
      notice: (name, subject) => {
        if (CHANGES.test(name)) this.listSoon();
        else if (name === "%pause") this.resume(control, subject);
      },
      closed: async (why) => {
        const established = await this.opening?.catch(() => {});
        if (established !== control || this.control !== control) return;
        void this.disconnect();
        for (const tenant of this.tenants) {
          tenant.missed();
          // Here, the next try says at once what has happened.
          if (this.server.place.name) tenant.unreachable(why.message);
        }
        this.reconnect(0);
      },
    });
    this.control = control;
    return control;
  }

  private reconnect(ms: number): void {
    if (!this.released && this.tenants.size > 0) this.retry = setTimeout(() => this.open().catch(() => {}), ms);
  }

  private output(pane: string, escaped: string): void {
    const tenant = this.byPane.get(pane);
    if (tenant) tenant.output(escaped);
    else if (this.naming > 0) this.early.push([pane, escaped]);
  }

  /** tmux has stopped sending what this server did not take in time. */
  private resume(control: Control, pane: string): void {
    const missed = (): void => this.byPane.get(pane)?.missed();
    missed();
    control.ask(["refresh-client", "-A", `${pane}:continue`]).then(missed, () => {});
  }

  /** Notices that come together lead to one listing. */
  listSoon(): void {
    this.listing ??= Promise.resolve(this.opening)
      .finally(() => {
        this.listing = undefined;
      })
      .then((control) => control && this.list(control))
      .catch(() => {});
  }
}
