import type { ParamsOf } from "../../protocol/methods.ts";
import type { Ask, Condition, Member } from "./contract.ts";

/** The `cli` of Hearth's own threads. */
export const THREAD_CLI = "hearth";

/** What a driver needs to find a member again. It is stored as JSON. */
export type Handle = Pick<Member, "thread" | "terminal">;

export interface Launch extends Pick<Member, "id" | "name" | "cli" | "cwd" | "place"> {
  options: Record<string, unknown>;
  /** For the member's environment, as HEARTH_MEMBER. */
  pass: string;
  /** Of a terminal: the variables of the command that spawns it. They are not stored. */
  env?: Record<string, string>;
  /** Of a thread: as `thread.open` takes them. */
  settingsFrom?: string;
  spawners?: string[];
}

/** How a member stands. It may be told more often than it changes. */
export interface Report extends Condition {
  asks: Omit<Ask, "member">[];
  /** Its newest finished turn. The id stays the same across restarts. `stuck`: its goal needs a person to go on. */
  last?: { id: string; failed?: boolean; interrupted?: boolean; stuck?: boolean; why?: string; text: string };
}

/** One member, while the server runs. */
export interface Link {
  /** It runs what it is sent as commands, as a shell does. So an agent's text goes to it unmarked, and mail never does. */
  literal?: boolean;
  /** Leaves a note for its next turn, once for each key. A member without this gets such a note with its next message. */
  note?(key: string, text: string): Promise<void>;
  /**
   * Resolves once the member has the message, however long it cannot take one, and by then it has been reported as at work
   * on it or done with it. A key is delivered once, also after a restart. It throws when the message can never be delivered.
   */
  send(key: string, text: string, signal: AbortSignal): Promise<void>;
  read(screen: boolean): Promise<{ text: string; from: "answer" | "screen" }>;
  /** Resolves once the member itself has said the text since the last message: an echo of that does not count. */
  says(text: string, signal: AbortSignal): Promise<void>;
  /** The same, as of now. It holds also once the member has exited. */
  hasSaid?(text: string): Promise<boolean>;
  answer(answer: Omit<ParamsOf<"fleet.answer">, "as"> & { by?: string }): Promise<void>;
  interrupt(): Promise<void>;
  trim(how: "compact" | "clear"): Promise<void>;
  restore?(): Promise<void>;
  /** Ends the member. */
  stop(): Promise<void>;
  /** Lets go of it, and leaves it running. */
  release(): void;
}

/** A kind of member: Hearth's own threads, or programs in terminals. */
export interface Driver {
  /** One that fails leaves nothing behind. */
  start(launch: Launch): Promise<Handle>;
  /** Ends whatever a `start` for this member left, if anything, when the server was killed during it. */
  abandon?(id: string): Promise<void>;
  /** Has reported once by the time it resolves. */
  link(member: Pick<Member, "id" | "name" | "cli" | "guest"> & Handle, report: (report: Report) => void): Promise<Link>;
}
