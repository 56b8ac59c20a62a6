import { ModelError, type ModelRequest } from "../../agent/model.ts";
import { pause } from "../../protocol/waiting.ts";
import type { Plugin } from "../../sdk/plugin.ts";

const BACK_OFF_MS = [250, 1000, 3000];
/** An engine that says it is loading or busy will be back, and a large model takes minutes to load. */
const PATIENT_MS = [...BACK_OFF_MS, ...Array<number>(30).fill(5000)];
/** A hosted API's limits are by the minute, and many are asking it at once. */
const HOSTED_MS = [1000, 2000, 4000, 8000, 16_000];
const LONGEST_RETRY_AFTER_MS = 120_000;

/** How long to wait before the next attempt; undefined when there should be none. */
function delayFor({ code, details }: ModelError, failures: number, hosted?: boolean): number | undefined {
  const busy = code === "unavailable" || code === "rate_limited";
  const delay = (hosted && busy ? HOSTED_MS : code === "unavailable" ? PATIENT_MS : BACK_OFF_MS)[failures];
  if (!details.retryable || delay === undefined) return undefined;
  const asked = details.retryAfterMs ?? delay;
  return asked <= LONGEST_RETRY_AFTER_MS ? asked : undefined;
}

/** The request with an output limit that fits beside its prompt; undefined when it reserved nothing. */
function withLessOutput(request: ModelRequest, { details: { window, prompt } }: ModelError): ModelRequest | undefined {
  if (!request.maxTokens) return undefined;
  const room = window && prompt ? window - prompt : 0;
  return { ...request, maxTokens: room > 0 && room < request.maxTokens ? room : undefined };
}

/** Sends a request again after a passing fault. That is safe because no call runs until its reply is whole. */
export const retryPlugin: Plugin = {
  name: "retry",
  setup: () => ({
    async *request(context, next) {
      let { request } = context;
      for (let failures = 0; ; failures++) {
        try {
          return yield* next({ ...context, request });
        } catch (error) {
          if (!(error instanceof ModelError) || context.purpose === "warm") throw error;
          const smaller = error.code === "max_tokens_too_large" && failures < 3 && withLessOutput(request, error);
          if (smaller) {
            request = smaller;
            continue;
          }
          const delayMs = delayFor(error, failures, context.turn.model.info.hosted);
          if (delayMs === undefined) throw error;
          yield { type: "draft", text: "", reasoning: "" };
          const reason = error.details.fault ?? error.message;
          const activity = { phase: "retrying", attempt: failures + 1, delayMs, reason } as const;
          context.turn.thread.emit({ type: "activity", activity });
          await pause(delayMs, context.signal);
        }
      }
    },
  }),
};
