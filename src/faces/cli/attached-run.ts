import type { Attachment } from "../../client/attachment.ts";
import { toFailure } from "../../protocol/errors.ts";
import type { Event } from "../../protocol/events.ts";
import type { Host, Opened } from "../../protocol/methods.ts";
import { report } from "./print.ts";

/** For `-p`, which listens before it has a thread: its listeners get that thread's events from its opening on. */
export function forOneRun(attachment: Attachment): Host {
  const listeners = new Set<(event: Event) => void>();
  const publish = (event: Event): void => {
    for (const listener of listeners) listener(event);
  };
  let thread = "";
  let shown = attachment.state;
  attachment.onChange = () => {
    const { state } = attachment;
    if (state === shown || !thread) return;
    shown = state;
    const { host } = attachment.options.address;
    if (state !== "rejected")
      return report(`hearth: ${host} is ${state === "connected" ? "back" : "unreachable; waiting for it"}.`);
    publish({ type: "failure", thread, error: { code: "unauthorized", message: `${host} rejects the token.` } });
  };
  attachment.lent.onCall = (line) => report(`  on this machine: ${line}`);
  return {
    async call(name, params) {
      if (name === "thread.wait") return undefined as never;
      if (name === "thread.interrupt") attachment.stopTools();
      const result = await attachment.call(name, params).catch((error: unknown) => {
        if (name !== "thread.interrupt") throw error;
        const message = `Left, and the run may go on. ${toFailure(error).message}`;
        publish({ type: "failure", thread, error: { code: "interrupted", message } });
        // A message that is still being repeated fails with it.
        return attachment.close();
      });
      if (name !== "thread.open") return result as never;
      thread = (result as Opened).info.id;
      const [last] = (await attachment.call("thread.read", { thread, last: 1 })).entries;
      await attachment.follow(thread, publish, { after: last?.seq, entry: last?.id });
      return result as never;
    },
    subscribe(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
    follow: (...given) => attachment.follow(...given),
    close: () => attachment.close(),
  };
}
