import { badUsage } from "../protocol/errors.ts";
import type { Host, ParamsOf, ResultOf } from "../protocol/methods.ts";
import type { Attachment } from "./attachment.ts";

/** What the command line hands to an interactive face. */
export interface TuiStart {
  /** How the thread was opened, so that others can be opened the same way. */
  open: ParamsOf<"thread.open">;
  opened: ResultOf<"thread.open">;
  /** Sent at once. */
  prompt?: string;
  inline: boolean;
  banner?: string;
  /** Whether the thread outlives this run. */
  resumable: boolean;
  /** Why the thread cannot be handed to a server, if it cannot. */
  undetachable?: string;
  /** With `hearth attach`. It is the host as well. */
  attachment?: Attachment;
}

/** What the command line hands to the fleet's dashboard. */
export interface FleetStart {
  cwd: string;
  /** The flags, for the members that are spawned there. */
  options: Record<string, unknown>;
  /** Instead of the dashboard, sit in this member. */
  attach?: string;
  /** Runs the terminal UI on a thread of the server's, until the user leaves it. */
  openThread(thread: string): Promise<number>;
}

/** What the command line hands to a face that serves other programs. Its flags are the host's options already. */
export interface FaceStart {
  /** The thread that the flags ask for. */
  open: ParamsOf<"thread.open">;
  version: string;
  /** The web page, for the face that serves it. */
  page?(): Promise<PageFiles>;
}

/** By name. `gzip` is in base64, and a `lasting` file has its hash in its name. */
export type PageFiles = Record<string, { type: string; gzip: string; lasting: boolean }>;

/** Runs until its client or a signal ends it, and gives the exit code. */
export type Face = (host: Host, start: FaceStart) => Promise<number>;

/** For a face that has many threads and none of its own, where these flags would do nothing. */
export function refuseResuming({ open }: FaceStart, instead: string): void {
  if (open.latest || open.thread !== undefined) throw badUsage(`Leave out -c and --resume. ${instead}`);
}
