import { createHash } from "node:crypto";
import { hostname } from "node:os";
import { basename } from "node:path";
import { type Entry, latest, type ThreadInfo } from "../protocol/entries.ts";
import { badUsage, HearthError, toFailure } from "../protocol/errors.ts";
import type { Event } from "../protocol/events.ts";
import type { Position } from "../protocol/following.ts";
import type { Host, MethodName, Opened, ParamsOf, ResultOf, SettingValue } from "../protocol/methods.ts";
import { checked } from "./checked.ts";
import type { ConnectionState } from "./http.ts";
import { Lending } from "./lending.ts";
import { LENT_COMMAND, LentCalls } from "./lent-calls.ts";
import { OWN_COMMANDS, runWhileLending } from "./lent-commands.ts";

export interface AttachOptions {
  /** It changes when this home's server moves. */
  address: URL;
  /** The command line that attaches again, without a thread. */
  command: string;
  /** It is this home's server, so its folders are this machine's. */
  nearby: boolean;
  /** This machine's folder, as a real path. */
  cwd: string;
  /** The settings that were given as flags. Nothing else ever becomes an option of the local thread. */
  flags: Record<string, unknown>;
}

type Routes = { [Name in MethodName]?: (params: ParamsOf<Name>) => Promise<ResultOf<Name>> };
type Listener = (event: Event) => void;

const TERMINAL_KEYS = ["theme", "keys", "mouse", "notify"];
const POLICY_KEYS = ["yes", "trust", "approvals", "approvalTimeout", "allow", "ask", "deny", "sandbox", "hooks"];

const WATCHING = "This token is read-only: it watches the thread, and cannot send or change anything.";

const only = (values: Record<string, unknown>, wanted: (key: string) => boolean): Record<string, unknown> =>
  Object.fromEntries(Object.entries(values).filter(([key]) => wanted(key)));

/** A server's threads as one host, together with what stays on this machine: drafts, the terminal's settings, lent tools. */
export class Attachment implements Host {
  state: ConnectionState = "connected";
  /** The token is read-only. */
  watching = false;
  /** Messages that the server has not acknowledged yet. */
  readonly unsent = new Set<{ text: string }>();
  readonly lent = new LentCalls();
  /** Told when any of those changes, or the local questions. */
  onChange: () => void = () => {};
  private readonly unchecked: Host;
  private readonly server: ReturnType<typeof checked>;
  private readonly followers = new Set<{ thread: string; listener: Listener }>();
  private lending?: Lending;

  constructor(
    dial: (onState: (state: ConnectionState) => void) => Host,
    private readonly local: Host,
    readonly options: AttachOptions,
  ) {
    this.unchecked = dial((state) => {
      this.state = state;
      this.onChange();
    });
    this.server = checked(this.unchecked);
  }

  get lends(): boolean {
    return this.options.flags.clientTools === true;
  }

  /** What this machine's gate asks. */
  get questions(): Entry<"question" | "choice">[] {
    return this.lending?.questions ?? [];
  }

  /** Where this machine looks for images and writes exports. Another machine's server has no say in that. */
  folderFor({ cwd }: ThreadInfo): string {
    return this.options.nearby && !this.lends ? cwd : this.options.cwd;
  }

  /** Stops the lent calls at once, before the server is asked to end the turn. */
  stopTools(): void {
    this.lending?.interrupt();
  }

  /** For the user's yes to a plan that they were shown. Nothing that a server sends ends plan mode here. */
  async allowBuilding(): Promise<void> {
    if (this.lending) await this.local.call("thread.mode", { thread: this.lending.own, mode: "build" });
  }

  async call<Name extends MethodName>(name: Name, params: ParamsOf<Name>): Promise<ResultOf<Name>> {
    const route: Routes[Name] = this.routes[name];
    try {
      return await (route ? route(params) : this.server.call(name, params));
    } catch (error) {
      throw this.watching && toFailure(error).code === "forbidden" ? new HearthError("forbidden", WATCHING) : error;
    }
  }

  /** A server has other people's threads too, so each is followed by name. */
  subscribe(): never {
    throw badUsage("An attached client follows one thread at a time.");
  }

  async follow(thread: string, listener: Listener, from?: Position): Promise<() => void> {
    const follower = { thread, listener };
    const stop = await this.server.follow(thread, listener, from);
    this.followers.add(follower);
    return () => {
      this.followers.delete(follower);
      stop();
    };
  }

  async close(): Promise<void> {
    const { lending } = this;
    this.lending = undefined;
    await Promise.allSettled([lending?.end()]);
    await this.unchecked.close();
  }

  private readonly routes: Routes = {
    "thread.open": (params) => this.open(params),
    "thread.send": async (params) => {
      const message = { text: params.text };
      this.unsent.add(message);
      this.onChange();
      try {
        await this.lending?.brief();
        return await this.server.call("thread.send", params);
      } finally {
        this.unsent.delete(message);
        this.onChange();
      }
    },
    "thread.answer": async (answer) => {
      const { lending, local } = this;
      if (lending?.questions.some(({ id }) => id === answer.question))
        return local.call("thread.answer", { ...answer, thread: lending.own });
      return this.server.call("thread.answer", answer);
    },
    "thread.mode": async (params) => {
      await this.server.call("thread.mode", params);
      if (this.lending) await this.local.call("thread.mode", { ...params, thread: this.lending.own });
    },
    "thread.configure": async ({ thread, options }) => {
      const [own, others] = this.split(options);
      if (this.lending) await this.local.call("thread.configure", { thread: this.lending.own, options: own });
      if (Object.keys(others).length > 0) return this.server.call("thread.configure", { thread, options: others });
      // With no options it only reads its settings again, and one of this machine's is saved without it.
      if (Object.keys(own).length === 0)
        await this.server.call("thread.configure", { thread, options }).catch(() => {});
      return undefined;
    },
    "settings.describe": () => this.local.call("settings.describe", {}),
    "settings.set": (params) =>
      this.isOwn(String([params.key].flat()[0]))
        ? this.local.call("settings.set", this.here(params))
        : this.server.call("settings.set", params),
    "settings.list": async ({ cwd, options = {} }) => {
      const [own, others] = this.split(options);
      const ownAlone = Object.keys(own).length > 0 && Object.keys(others).length === 0;
      const theirs = ownAlone ? [] : await this.server.call("settings.list", { cwd, options: others, reveal: true });
      return [...theirs.filter(({ key }) => !this.isOwn(key)), ...(await this.ownSettings(own))];
    },
    "project.trust": (params) =>
      this.lends ? this.local.call("project.trust", this.here(params)) : this.server.call("project.trust", params),
    "draft.save": (params) => this.local.call("draft.save", this.here(params)),
    "draft.take": (params) => this.local.call("draft.take", this.here(params)),
    // A path is completed where the model will read it.
    "files.find": (params) =>
      this.lends ? this.local.call("files.find", this.here(params)) : this.server.call("files.find", params),
    "command.list": async (params) => {
      const theirs = await this.server.call("command.list", params);
      if (!this.lends) return theirs;
      const own = (await this.local.call("command.list", {})).filter(({ name }) => OWN_COMMANDS.includes(name));
      return [LENT_COMMAND, ...own, ...theirs.filter(({ name }) => !OWN_COMMANDS.includes(name.toLowerCase()))];
    },
    "command.run": async (params) => {
      const { lending, server, local } = this;
      if (!lending) return server.call("command.run", params);
      if (params.name === LENT_COMMAND.name) return this.lent.list();
      return runWhileLending({ server, local }, lending.own, params);
    },
  };

  private here<Params>(params: Params): Params {
    return { ...params, cwd: this.options.cwd };
  }

  private isOwn(key: string): boolean {
    return TERMINAL_KEYS.includes(key) || (this.lends && POLICY_KEYS.includes(key));
  }

  private split(options: Record<string, unknown>): [own: typeof options, others: typeof options] {
    return [only(options, (key) => this.isOwn(key)), only(options, (key) => !this.isOwn(key))];
  }

  private async ownSettings(options: Record<string, unknown> = {}): Promise<SettingValue[]> {
    const values = await this.local.call("settings.list", { cwd: this.options.cwd, options });
    return values.filter(({ key }) => this.isOwn(key));
  }

  private async open(opening: ParamsOf<"thread.open">): Promise<Opened> {
    const own = Object.fromEntries((await this.ownSettings()).map(({ key, value }) => [key, value]));
    const opened = await (this.lends ? this.openLending(opening) : this.openOrWatch(opening));
    return { ...opened, settings: { ...only(opened.settings, (key) => !this.isOwn(key)), ...own } };
  }

  private async openOrWatch(opening: ParamsOf<"thread.open">): Promise<Opened> {
    const { server, watching } = this;
    try {
      return await server.call("thread.open", opening);
    } catch (error) {
      const { code, message } = toFailure(error);
      if (code === "usage" && message.startsWith("There is no folder") && !opening.thread) {
        const advice = "Name one of its folders with --cwd, or work in this one with --client-tools.";
        throw new HearthError(code, `The server has no folder ${opening.cwd}. ${advice}`);
      }
      if (code !== "forbidden" || (watching && !opening.thread)) throw error;
    }
    const newest = async (cwd?: string): Promise<string | undefined> =>
      (await server.call("thread.list", { cwd, limit: 1 }))[0]?.id;
    const thread = opening.thread ?? (await newest(opening.cwd).catch(() => undefined)) ?? (await newest());
    if (!thread) throw new HearthError("unknown_thread", "This token is read-only, and there is no thread to watch.");
    const { info, entries } = await server.call("thread.read", { thread, last: 1 });
    // Only now, since a worker's token is refused these reads too, and for another reason.
    this.watching = true;
    return { info, mode: latest(entries, "mode")?.mode ?? "build", settings: {}, untrusted: [], unresolved: [] };
  }

  private async openLending(opening: ParamsOf<"thread.open">): Promise<Opened> {
    const { server, local } = this;
    const { cwd, address, flags } = this.options;
    const key = createHash("sha256").update(`${hostname()}:${cwd}`).digest("hex").slice(0, 16);
    const name =
      basename(cwd)
        .replace(/^\W|[^\w.-]/g, "_")
        .slice(0, 64) || "root";
    const standIn = await server.call("lending.folder", { key, name });
    if (opening.thread && !opening.move) {
      const { info } = await server.call("thread.read", { thread: opening.thread, last: 1 });
      if (info.cwd !== standIn) {
        const advice = `To go on with it in this one: ${this.options.command} --resume ${info.id} --cwd .`;
        throw badUsage(`Thread ${info.id} works in another folder. ${advice}`);
      }
    }
    const options = {
      ...only(opening.options ?? {}, (key) => key !== "trust" && key !== "sandbox"),
      clientTools: true,
    };
    const opened = await server.call("thread.open", { ...opening, cwd: standIn, options });
    const thread = opened.info.id;
    const fresh = !opening.thread && !opening.latest;
    if (fresh || this.lending?.thread !== thread) {
      await this.lending?.end();
      this.lending = undefined;
    }
    const { info, untrusted, settings } = await local.call("lender.open", {
      key: `${this.options.nearby ? "" : address} ${cwd} ${thread}`,
      fresh,
      cwd,
      attended: opening.attended,
      options: only(flags, (key) => key === "mode" || POLICY_KEYS.includes(key)),
    });
    if (this.lending?.own !== info.id) {
      await this.lending?.end();
      this.lending = new Lending({ server: this.unchecked, local }, thread, info.id, {
        changed: () => this.onChange(),
        called: (entry) => {
          this.lent.note(entry);
          this.onChange();
        },
        toast: (level, text) => {
          for (const follower of this.followers)
            if (follower.thread === thread) follower.listener({ type: "toast", thread, level, text });
        },
      });
      await this.lending.start();
    }
    return { ...opened, untrusted, settings: { ...opened.settings, check: settings.check ?? opened.settings.check } };
  }
}
