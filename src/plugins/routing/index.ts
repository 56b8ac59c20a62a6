import type { Chunk } from "../../agent/model.ts";
import type { Thread } from "../../agent/thread.ts";
import type { Table } from "../../protocol/methods.ts";
import { localTime } from "../../protocol/text.ts";
import type { Plugin } from "../../sdk/plugin.ts";
import { kinds, type Setting } from "../../store/setting-kinds.ts";

const VARIANTS = ["off", "decide", "search"] as const;
const MOST_ROWS = 500;

declare module "../../store/settings-table.ts" {
  interface Settings {
    routing: (typeof VARIANTS)[number];
    routerUrl?: string;
    routerModel?: string;
    routerKeyEnv?: string;
    routerConfidence: number;
    /** In seconds. */
    routerTimeout: number;
  }
}

function upTo(most: number): Omit<Setting<number>, "summary"> {
  const parse = (value: unknown): number | undefined => {
    const amount = typeof value === "string" ? Number(value) : value;
    return typeof amount === "number" && amount > 0 && amount <= most ? amount : undefined;
  };
  return { parse, expects: `a number above 0 and at most ${most}`, form: "value", hint: "N" };
}

async function decisions({ entries, settings }: Thread): Promise<Table> {
  const rows = entries
    .filter((entry) => entry.kind === "route")
    .slice(-MOST_ROWS)
    .map(({ time, data: { outcome, choice = "", confidence, ms, detail = "" } }) => [
      localTime(time),
      outcome,
      choice,
      confidence?.toFixed(2) ?? "",
      `${ms}`,
      detail,
    ]);
  return {
    columns: ["when", "outcome", "choice", "sure", "ms", "detail"],
    rows: rows.reverse(),
    empty: settings.routing === "off" ? "Routing is off." : "No step has been routed yet.",
  };
}

/** Lets a decision model pick each step's tool. */
export const routingPlugin: Plugin = {
  name: "routing",
  settings: {
    routing: {
      ...kinds.choice(VARIANTS, "HOW"),
      default: "off",
      flag: true,
      summary: "off, decide (a model picks each next tool) or search (slower)",
    },
    routerUrl: {
      ...kinds.url(),
      summary: "the decision model's base URL, or an endpoint that ends in /decisions; else the main model decides",
    },
    routerModel: { ...kinds.text("ID"), summary: "which model at routerUrl decides" },
    routerKeyEnv: { ...kinds.text("VAR"), summary: "the variable that holds the key for routerUrl" },
    routerConfidence: { ...upTo(1), default: 0.85, summary: "below this confidence, the main model chooses" },
    routerTimeout: { ...upTo(600), default: 8, summary: "the seconds that a decision may take" },
  },
  setup: () => ({
    tabs: [{ name: "Routing", last: true, read: decisions }],
    request(context, next) {
      const { settings, parent } = context.turn.thread;
      // A subagent that only reads is still listed the tools that write, and a decision would send it to them.
      if (settings.routing === "off" || context.purpose !== "step" || parent) return next(context);
      return (async function* (): AsyncIterable<Chunk> {
        yield* (await import("./route.ts")).routed(context, next);
      })();
    },
  }),
};
