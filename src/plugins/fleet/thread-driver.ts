import type { Host } from "../../protocol/methods.ts";
import type { Driver } from "./driver.ts";
import { ThreadLink } from "./thread-link.ts";

export function threadDriver(host: Host): Driver {
  return {
    // Until its first message a thread has no title and is in no list, so one that a kill leaves behind is never seen.
    async start({ cwd, options, settingsFrom, spawners }) {
      const { info } = await host.call("thread.open", { cwd, attended: true, options, settingsFrom, spawners });
      return { thread: info.id };
    },
    link: ({ thread = "", guest }, report) => ThreadLink.to(host, thread, !!guest, report),
  };
}
