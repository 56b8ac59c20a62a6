import type { Thread } from "../../agent/thread.ts";
import type { Plugin } from "../../sdk/plugin.ts";
import { audit, toolStatistics, waiting } from "./tables.ts";

/** An image would bury the rest. */
const shortened = (_: string, value: unknown): unknown =>
  typeof value === "string" && /^(?:data:image\S{0,20},)?[\w+/=]{2000}/.test(value)
    ? `${value.slice(0, 60)}… (${value.length} characters)`
    : value;

/** The inspector's own tabs. */
export const inspectorPlugin: Plugin = {
  name: "inspector",
  setup() {
    const lastRequest = new WeakMap<Thread, unknown>();
    return {
      request(context, next) {
        if (context.purpose === "warm") return next(context);
        const onSend = (body: unknown): void => void lastRequest.set(context.turn.thread, body);
        return next({ ...context, request: { ...context.request, onSend } });
      },
      tabs: [
        { name: "Audit", read: async (thread) => audit(await thread.history()) },
        { name: "Waiting", read: async (thread) => waiting(thread.entries) },
        { name: "Tools", read: async (thread) => toolStatistics(await thread.history()) },
        {
          name: "Request",
          read: async (thread) => ({
            text:
              JSON.stringify(lastRequest.get(thread), shortened, 2) ??
              "No request has been sent since this thread was opened.",
          }),
        },
      ],
    };
  },
};
