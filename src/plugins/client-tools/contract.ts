import * as z from "zod/mini";
import type { Args } from "../../protocol/entries.ts";
import type { Opened } from "../../protocol/results.ts";

/** All that a client ever runs for a server. */
export const LENT_TOOLS = ["read", "search", "collect", "edit", "write", "patch", "bash", "job", "unsandboxed"];

/** A call that a server asks its client to make. */
export interface Request {
  id: string;
  tool: string;
  args: Args;
  /** How many tokens the result may take, and the model's window. */
  budget: number;
  window: number;
  /** The message that began the turn, by which the client groups changes for `/undo`. */
  turn: { id: string; text: string };
}

export const REPLY = z.object({
  status: z.enum(["ok", "error", "refused", "cancelled"]),
  /** Whole: the server cuts it to the budget, and keeps the rest. */
  text: z.string(),
  exact: z.optional(z.string()),
  data: z.optional(z.record(z.string(), z.unknown())),
  images: z.optional(z.array(z.object({ mime: z.string(), base64: z.string() }))),
  /** It was refused because nobody could be asked. */
  unasked: z.optional(z.boolean()),
  /** For the model: a folder's instructions, a hook's words, the end of a job. */
  notes: z.optional(z.array(z.string())),
});
export type Reply = z.output<typeof REPLY>;

/** What the model should know of the client's folder before a turn. */
export interface Briefing {
  instructions?: string;
  notes: string[];
}

interface Caller {
  thread: string;
  /** A name that the client has made up for this run. */
  client: string;
}

declare module "../../protocol/methods.ts" {
  interface Methods {
    "lending.folder": Method<{ key: string; name: string }, string>;
    "lending.brief": Method<{ thread: string } & Briefing, void>;
    "lending.next": Method<Caller & { has: string[] }, { requests: Request[]; open: string[] }>;
    "lending.take": Method<Caller & { id: string }, boolean>;
    "lending.report": Method<Caller & { id: string; output?: string; reply?: Reply }, void>;
    "lender.open": Method<
      { key: string; fresh: boolean; cwd: string; attended: boolean; options: Record<string, unknown> },
      Opened
    >;
    "lender.brief": Method<{ thread: string }, Briefing>;
    "lender.run": Method<{ thread: string; request: Request }, Reply>;
  }
}

declare module "../../store/settings-table.ts" {
  interface Settings {
    clientTools?: boolean;
    /** In seconds. */
    clientTimeout: number;
  }
}
