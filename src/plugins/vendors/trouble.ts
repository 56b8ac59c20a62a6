// ACP has no word for a request that is tried again, or for a turn that fails and still ends well. Adapters have their own.
import type { SessionUpdate } from "@agentclientprotocol/sdk/unstable";

interface CodexState {
  threadStatus?: { type?: string };
  error?: { willRetry?: boolean; message?: string; additionalDetails?: string };
}

const codexState = (update: SessionUpdate): CodexState => update._meta?.codex ?? {};

/** The text that follows this update is an error, and no reply. */
export const isBreakdown = (update: SessionUpdate): boolean => codexState(update).threadStatus?.type === "systemError";

/** Why the agent tries a request again, if the notification says that it does. */
export function retryIn(method: string, params: unknown): string | undefined {
  const { update, message } = (params ?? {}) as { update?: SessionUpdate; message?: Record<string, unknown> };
  if (method === "_claude/sdkMessage" && message?.subtype === "api_retry") {
    const cause = message.error_status ? `${message.error_status} ${message.error}` : "no connection";
    return `${cause} (attempt ${message.attempt} of ${message.max_retries})`;
  }
  const error = update && codexState(update).error;
  return error?.willRetry ? error.additionalDetails || error.message : undefined;
}
