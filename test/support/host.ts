import { createHost } from "../../src/host/host.ts";
import type { Event } from "../../src/protocol/events.ts";
import type { Host, ParamsOf } from "../../src/protocol/methods.ts";
import { emptyView, reduce } from "../../src/protocol/view.ts";
import type { Plugin } from "../../src/sdk/plugin.ts";
import { isolatedEnv, until } from "./program.ts";
import { scratch } from "./scratch.ts";

interface Options {
  cwd?: string;
  home?: string;
  options?: Record<string, unknown>;
  latest?: boolean;
}

/** A host in the test's own process with an attended thread open, as an interactive face would have it. */
export async function attend(
  plugins: Plugin[],
  url: string,
  { cwd = scratch(), home = scratch(), ...open }: Options = {},
) {
  const host = createHost(plugins, isolatedEnv(home, [url]));
  return { ...(await sit(host, { cwd, ...open })), cwd, home };
}

/** Opens a thread on any host, and follows it. */
export async function sit(host: Host, open: Partial<ParamsOf<"thread.open">> & { cwd: string }) {
  const { info, mode } = await host.call("thread.open", { attended: true, ...open });
  const thread = info.id;
  const view = emptyView(mode);
  const events: Event[] = [];
  await host.follow(thread, (event) => {
    events.push(event);
    reduce(view, event);
  });
  const ends = () => view.items.flatMap((item) => (item.kind === "end" ? [item.data] : []));
  return {
    host,
    thread,
    view,
    events,
    ends,
    send: (text: string, more = {}) => host.call("thread.send", { thread, text, ...more }),
    ended: (turns = 1) => until(() => ends().length >= turns && view.activity.phase === "idle"),
    async exchange(text: string) {
      const turns = ends().length + 1;
      await this.send(text);
      await this.ended(turns);
    },
    command(line: string) {
      const [name, ...words] = line.slice(1).split(" ");
      return host.call("command.run", { thread, name, text: words.join(" ") });
    },
    async answer(decision: "once" | "thread" | "always" | "auto" | "no", more = {}) {
      await until(() => view.questions.length > 0);
      const [question] = view.questions;
      await host.call("thread.answer", { thread, question: question.id, decision, ...more });
      await until(() => !view.questions.includes(question));
      return question.data;
    },
    [Symbol.asyncDispose]: () => host.close(),
  };
}
