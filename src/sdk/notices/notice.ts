export const TOLD_KINDS = ["blocked", "finished", "failed", "limited", "exited"] as const;

export type ToldKind = (typeof TOLD_KINDS)[number];

/** Something that happened to a member, `count` times. `time` and `text` are of the last. */
export interface Notice {
  member: string;
  name: string;
  kind: ToldKind | "test";
  count: number;
  time: number;
  text?: string;
  /** Of a thread that nobody has named: its first words. */
  title?: string;
}

/** `id` stays the same when a message is tried again. */
export interface Message {
  id: string;
  notices: Notice[];
}

const WORDS: Record<Notice["kind"], string> = {
  blocked: "needs you",
  finished: "has finished",
  failed: "has failed",
  limited: "has run into a usage limit",
  exited: "has exited",
  test: "can reach you here",
};

/** What follows the member's name. */
export const happened = ({ kind, count }: Notice): string => `${WORDS[kind]}${count > 1 ? ` (${count} times)` : ""}`;

export const testMessage = (time: number): Message => ({
  id: crypto.randomUUID(),
  notices: [{ member: "", name: "Hearth", kind: "test", count: 1, time }],
});
