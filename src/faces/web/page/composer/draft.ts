import { signal } from "@preact/signals";
import type { Image } from "../../../../protocol/entries.ts";
import { HearthError } from "../../../../protocol/errors.ts";
import { lane } from "../../../../protocol/lane.ts";
import type { CommandOutcome } from "../../../../protocol/methods.ts";
import { attempt } from "../parts/toasts.tsx";
import { onChangeElsewhere, read, type Stores, write } from "./database.ts";
import { type Message, nameOf, post, type Recipient, takeOut } from "./outbox.ts";

interface Content {
  text: string;
  images: Image[];
  /** What a command left for the user to send, and the way back from it. */
  offer?: Pick<CommandOutcome, "draft" | "cancel">;
}

const notKept = (error: Error | null): never => {
  throw new HearthError("storage", `This browser cannot keep what you write. ${error?.message ?? ""}`);
};

const joined = (...texts: string[]): string => texts.filter(Boolean).join("\n\n");

/** What is being written to one recipient. It is stored at each change, and other tabs follow it. */
export class Draft {
  readonly content = signal<Content>({ text: "", images: [] });
  /** The user's own commands that are in flight. */
  readonly errands = signal<{ label: string }[]>([]);
  /** What was sent or given up in this page, newest first. */
  history: string[] = [];
  readonly name: string;
  private readonly loaded: Promise<unknown>;
  private changes = 0;
  /** The start of the text, which is on its way to the outbox. */
  private leaving = "";
  /** A message waits for the images that were added before it, and for the messages before it. */
  readonly inOrder = lane();

  constructor(readonly to: Recipient) {
    this.name = nameOf(to);
    this.loaded = attempt(
      this.stored().then((stored) => {
        const { text, images } = this.content.peek();
        const both = { ...stored, text: joined(stored.text, text), images: [...stored.images, ...images] };
        if (this.changes > 0) this.set(both);
        else this.content.value = both;
      }, notKept),
    );
    void this.inOrder(() => this.loaded);
    onChangeElsewhere(async (topic) => {
      if (topic !== this.name && topic !== "outbox") return;
      const { changes } = this;
      const stored = await this.stored();
      if (changes === this.changes) this.content.value = stored;
    });
  }

  private async stored(): Promise<Content> {
    const [words, images = []] = await Promise.all([
      read<Omit<Content, "images"> | undefined>("drafts", (store) => store.get(this.name)),
      read<Image[] | undefined>("drafts", (store) => store.get(`${this.name}:images`)),
    ]);
    return { text: "", ...words, images };
  }

  /** Images lie apart, so that a key does not write them again. */
  private store({ drafts }: Stores, { images, ...words }: Content, withImages = true): void {
    if (words.text || words.offer) drafts.put(words, this.name);
    else drafts.delete(this.name);
    if (withImages && images.length > 0) drafts.put(images, `${this.name}:images`);
    else if (withImages) drafts.delete(`${this.name}:images`);
  }

  set(more: Partial<Content>): void {
    this.changes++;
    this.content.value = { ...this.content.peek(), ...more };
    const save = (): Promise<void> =>
      write(this.name, (stores) => this.store(stores, this.content.peek(), "images" in more)).catch(notKept);
    attempt(this.loaded.then(save));
  }

  private with({ text, images = [] }: Omit<Message, "delivery">): Content {
    const now = this.content.peek();
    return { ...now, text: joined(text, now.text), images: [...images, ...now.images] };
  }

  /** Puts a message back, ahead of anything typed since. */
  restore(message: Omit<Message, "delivery">): void {
    this.set(this.with(message));
  }

  /** The same for one in the outbox. False when it is no longer to be had there. */
  async reclaim(id: number): Promise<boolean> {
    await this.loaded;
    return !!(await takeOut(id, (taken, stores) => {
      this.changes++;
      this.content.value = this.with(taken);
      this.store(stores, this.content.peek());
    }));
  }

  remember(text: string): void {
    if (text.trim()) this.history = [...new Set([text, ...this.history])];
  }

  /** What has been typed since the last Enter. */
  get fresh(): string {
    const { text } = this.content.peek();
    return text.startsWith(this.leaving) ? text.slice(this.leaving.length) : text;
  }

  /** Takes `fresh` out of the field once `keep` has put it somewhere else. Typing goes on meanwhile. */
  private leave(keep: (text: string, rest: () => string) => Promise<Partial<Content>>): Promise<void> {
    const text = this.fresh;
    const without = (whole: string): string => (whole.startsWith(text) ? whole.slice(text.length) : whole);
    const rest = (): string => without(this.content.peek().text);
    this.leaving += text;
    return this.inOrder(async () => {
      try {
        const more = await keep(text, rest);
        this.remember(text);
        this.set({ text: rest(), ...more });
      } finally {
        this.leaving = without(this.leaving);
      }
    });
  }

  /** For a command, which is not stored: it is run once, or comes back. */
  drop(): Promise<void> {
    return this.leave(async () => ({}));
  }

  /** Moves the text and the images to the outbox, unless `check` objects. */
  send(delivery: Message["delivery"], check: (images: Image[]) => Promise<void>): Promise<void> {
    return this.leave(async (text, rest) => {
      await check(this.content.peek().images);
      const { images } = this.content.peek();
      if (!text.trim() && images.length === 0) return {};
      const message = { text, images: images.length > 0 ? images : undefined, delivery };
      await post(this.to, message, (stores) => this.store(stores, { text: rest(), images: [] })).catch(notKept);
      return { images: [], offer: undefined };
    });
  }

  /** Shows the work as under way until it ends. */
  async track<Result>(label: string, work: Promise<Result>): Promise<Result> {
    const errand = { label };
    this.errands.value = [...this.errands.peek(), errand];
    try {
      return await work;
    } finally {
      this.errands.value = this.errands.peek().filter((other) => other !== errand);
    }
  }
}

const drafts = new Map<string, Draft>();

export function draftOf(to: Recipient): Draft {
  const draft = drafts.get(nameOf(to)) ?? new Draft(to);
  drafts.set(draft.name, draft);
  return draft;
}
