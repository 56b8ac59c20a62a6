import type { SubcommandRow } from "../../protocol/methods.ts";
import type { Clock } from "../../sdk/clock.ts";
import { toggle, value } from "../../sdk/flags.ts";
import type { Plugin } from "../../sdk/plugin.ts";
import { defineResident } from "../../sdk/resident.ts";
import { asCaller } from "../../sdk/user-only.ts";

/** By the name of the function in verbs.ts. */
const ROWS = {
  keep: {
    group: "fleet",
    verb: "keep",
    takes: "[NAME] [PROMPT]...",
    piped: true,
    summary: "keep a member going: send it the prompt whenever it is idle; with no name, list those kept",
    flags: [
      value("for", "TIME", "stop re-prompting after this long; 8h when left out"),
      value("patience", "N", "or after this many turns without progress; 3 when left out"),
      toggle("after-limit", "have it go on once a usage limit has reset"),
      value("compact-at", "TOKENS", "have it compact at this many tokens, or a share such as 70%"),
      value("clear-at", "TOKENS", "or have it clear its conversation"),
      toggle("off", "do nothing more for it"),
    ],
  },
  digest: {
    group: "fleet",
    verb: "digest",
    summary: "what has happened since you last looked, with what needs you first",
    flags: [value("since", "TIME", "the last 12h, say, whether or not you have looked")],
  },
  webhooks: { group: "webhooks", verb: "list", summary: "where you are told that a member needs you or has finished" },
  addWebhook: {
    group: "webhooks",
    verb: "add",
    takes: "NAME URL",
    piped: true,
    summary: "post there from now on; - reads the URL from standard input",
    flags: [
      value("form", "FORM", "json, slack, discord or ntfy; told from the URL when left out"),
      value("on", "KIND,...", "only these of blocked, finished, failed, limited and exited"),
      toggle("text", "also send the start of what the member said or asks"),
    ],
  },
  testWebhook: { group: "webhooks", verb: "test", takes: "NAME", summary: "post a test message" },
  removeWebhook: { group: "webhooks", verb: "remove", takes: "NAME", summary: "forget a webhook and its URL" },
} satisfies Record<string, SubcommandRow>;

export const unattendedWith = (clock?: Clock): Plugin => ({
  name: "unattended",
  setup: (context) => ({
    subcommands: Object.entries(ROWS).map(([name, row]) => ({
      ...row,
      run: asCaller(context.host, async () => (await import("./verbs.ts"))[name as keyof typeof ROWS]),
    })),
    resident: defineResident({
      group: "unattended",
      contract: async () => (await import("./contract.ts")).unattendedMethods,
      start: async (ending, options) => (await import("./resident.ts")).start(context, ending, options, clock),
    }),
  }),
});

/** For while the user is away: members kept going, webhooks, and a digest to come back to. */
export const unattendedPlugin = unattendedWith();
