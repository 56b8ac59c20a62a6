/** An error as it travels in entries and receipts. `code` is for programs, `message` is one line for people. */
export interface Failure {
  code: string;
  message: string;
  /** With the code `usage_limit`: when the allowance is renewed, in milliseconds since 1970, if that is known. */
  resetsAt?: number;
}

/** An expected failure, whose message names the cause and, where there is one, the fix. */
export class HearthError extends Error {
  declare resetsAt?: number;

  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

export const badUsage = (message: string): HearthError => new HearthError("usage", message);

export const INTERRUPTED: Failure = { code: "interrupted", message: "Interrupted." };

export const interruption = (): HearthError => new HearthError(INTERRUPTED.code, INTERRUPTED.message);

/** Ends a turn as `stopped` rather than `failed`: a limit was reached, nothing broke. */
export class Stop extends HearthError {}

/** A subscription's allowance is used up. */
export class UsageLimit extends HearthError {
  constructor(
    message: string,
    override resetsAt?: number,
  ) {
    super("usage_limit", message);
  }
}

/** Another process has the thread's lease. Nothing has been done. */
export class HeldElsewhere extends HearthError {}

/** Uncaught errors that have been reported, and that Hearth can outlive. */
export const claimed = new WeakSet<Error>();

const DISK_FULL = new Set(["ENOSPC", "EDQUOT", "SQLITE_FULL"]);

export function toFailure(error: unknown): Failure {
  if (error instanceof HearthError && error.resetsAt)
    return { code: error.code, message: error.message, resetsAt: error.resetsAt };
  if (error instanceof HearthError) return { code: error.code, message: error.message };
  const { code, message } = (error ?? {}) as { code?: unknown; message?: string };
  if (DISK_FULL.has(String(code))) {
    return { code: "disk_full", message: "The disk is full. Free some space and try again; what was saved is intact." };
  }
  if (code === "SQLITE_BUSY")
    return { code: "busy", message: "Another process has kept Hearth's store locked for 20 s. Is a Hearth suspended?" };
  return { code: typeof code === "string" ? code.toLowerCase() : "internal", message: message ?? String(error) };
}
