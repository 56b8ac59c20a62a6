import type { Attachment } from "../../../client/attachment.ts";
import { imagesOf } from "../../../client/items.ts";
import type { VersionMark } from "../../../plugins/versions/contract.ts";
import type { Entry, ThreadInfo, Todo } from "../../../protocol/entries.ts";
import { liveBranch } from "../../../protocol/entries.ts";
import { HearthError } from "../../../protocol/errors.ts";
import type { Event } from "../../../protocol/events.ts";
import { HOLDER_TOPIC } from "../../../protocol/following.ts";
import type { CommandOutcome, Host, Opened } from "../../../protocol/methods.ts";
import { oneLine } from "../../../protocol/text.ts";
import { emptyView, type Item, reduce, type View } from "../../../protocol/view.ts";
import { keyLabel } from "../terminal/keys.ts";
import type { Pictures } from "../terminal/pictures.ts";
import type { Part } from "../text/rows.ts";
import { LiveReply } from "./reply.ts";

/** A reply that came faster than this says little about the model's speed. */
const SHORTEST_TIMED_MS = 250;
const GLIMPSED_ENTRIES = 200;

/** The thread on the screen: its view, and what only a live client can know about it. */
export class Session {
  readonly view: View;
  readonly reply: LiveReply;
  readonly info: ThreadInfo;
  /** When the running turn began, by the clock. */
  turnStarted = 0;
  /** Of the last reply: the engine's own figure, else as timed here. */
  tokensPerSecond: number | undefined;
  /** The running turn's list. */
  todos: Todo[] = [];
  /** The user's own commands and calls that are in flight, oldest first. */
  errands: { label: string; started: number }[] = [];
  versions: VersionMark[] = [];
  /** What a command left for the user to send, until a message is sent or the thread goes elsewhere. */
  offer: Pick<CommandOutcome, "draft" | "cancel"> | undefined;
  /** It has been handed to a server. */
  detached = false;
  private versionsDue = 0;
  private rewound = false;
  private loaded = false;
  private replyStarted: number | undefined;
  private following: Promise<() => void> | undefined;

  constructor(
    readonly host: Host,
    opened: Pick<Opened, "info" | "mode">,
    /** The top of its transcript. */
    readonly header: Part[],
    readonly pictures: Pictures,
    private readonly refresh: () => void,
    readonly attachment?: Attachment,
  ) {
    this.info = { ...opened.info };
    this.view = emptyView(opened.mode);
    this.reply = new LiveReply(this.view);
  }

  get thread(): string {
    return this.info.id;
  }

  /** Where images are looked for and exports are written. */
  get folder(): string {
    return this.attachment?.folderFor(this.info) ?? this.info.cwd;
  }

  /** The one to put to the user: this machine's own before a server's, and none for a client that only watches. */
  get question(): Entry<"question" | "choice"> | undefined {
    const { attachment, view } = this;
    return attachment?.watching ? undefined : (attachment?.questions[0] ?? view.questions[0]);
  }

  /** Whether another process runs the thread now. */
  get elsewhere(): boolean {
    return this.detached || !!this.attachment || !!this.view.statuses.get(HOLDER_TOPIC)?.label;
  }

  /** Whether there is work that Esc would stop. */
  get busy(): boolean {
    return this.view.running || this.errands.length > 0 || this.view.activity.phase === "compacting";
  }

  /** Puts the end of a long thread in the view, to be seen until `follow` has read all of it. False for a short one. */
  async glimpse(): Promise<boolean> {
    const { thread, view } = this;
    const { entries } = await this.host.call("thread.read", { thread, last: GLIMPSED_ENTRIES });
    if (entries.length < GLIMPSED_ENTRIES) return false;
    for (const entry of liveBranch(entries)) reduce(view, { type: "entry", thread, entry });
    return true;
  }

  /** Resolves once the stored entries are in the view. The listener gets only what happens after that. */
  async follow(listener: (event: Event) => void): Promise<void> {
    this.following = this.host.follow(this.thread, (event) => {
      if (!this.loaded && event.type === "entry") {
        if (event.entry.parent === null && this.view.seq > 0)
          reduce(this.view, { type: "branch", thread: this.thread, entries: [] });
        // A stored entry needs only folding, and a long thread has tens of thousands.
        this.note(event.entry);
        reduce(this.view, event);
        return;
      }
      this.receive(event);
      if (this.loaded) listener(event);
    });
    await this.following;
    this.loaded = true;
    this.markVersions();
  }

  mustBeIdle(): void {
    if (this.busy && (!this.elsewhere || this.attachment?.lends))
      throw new HearthError("busy", `A turn is running; ${keyLabel("cancel")} interrupts it.`);
  }

  leave(): void {
    this.following?.then(
      (stop) => stop(),
      () => {},
    );
  }

  receive(event: Event): void {
    if (event.type === "text" || event.type === "reasoning") this.replyStarted ??= performance.now();
    else if (event.type === "entry") this.note(event.entry);
    else if (event.type === "branch") [this.rewound, this.todos] = [true, []];
    reduce(this.view, event);
    this.reply.receive(event);
    if (event.type === "branch" || (event.type === "entry" && event.entry.kind === "user")) this.markVersions();
  }

  /** Shows the work as under way until it ends. */
  async track<Result>(label: string, work: Promise<Result>): Promise<Result> {
    const errand = { label, started: Date.now() };
    this.errands.push(errand);
    this.refresh();
    try {
      return await work;
    } finally {
      this.errands = this.errands.filter((other) => other !== errand);
    }
  }

  /** Runs one of the host's slash commands. */
  command(name: string, text: string): Promise<CommandOutcome> {
    return this.track(`/${name}`, this.host.call("command.run", { thread: this.thread, name, text }));
  }

  /** Whether the item's look can no longer change. */
  settled(item: Item): boolean {
    if (item.kind === "card" && !item.result) return !this.busy;
    if (item.kind === "user" && this.rewound && (this.versionsDue > 0 || !this.loaded)) return false;
    return imagesOf(item).every((image) => this.pictures.ready(image));
  }

  /** Only a thread that was rewound has versions, and listing them reads all of it. */
  private markVersions(): void {
    if (!this.rewound || !this.loaded) return;
    this.versionsDue++;
    const listed = (versions: VersionMark[]): void => {
      this.versions = versions;
      this.versionsDue--;
      this.refresh();
    };
    this.host.call("versions.list", { thread: this.thread }).then(listed, () => listed([]));
  }

  private note({ kind, data, time }: Entry): void {
    if (kind === "rewind") this.rewound = true;
    if (kind === "user" && !this.view.running) this.turnStarted = time;
    if (kind === "user") this.info.title ||= oneLine(data.text);
    if (kind === "result") this.todos = data.data?.todos ?? this.todos;
    if (kind === "end") this.todos = [];
    if (kind === "assistant") {
      const ms = this.replyStarted ? performance.now() - this.replyStarted : 0;
      const timed = data.usage && ms > SHORTEST_TIMED_MS ? (data.usage.output * 1000) / ms : undefined;
      this.tokensPerSecond = data.timings?.tokensPerSecond ?? timed ?? this.tokensPerSecond;
    }
    if (kind === "assistant" || kind === "end") this.replyStarted = undefined;
  }
}
