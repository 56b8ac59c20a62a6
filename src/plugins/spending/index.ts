import * as z from "zod/mini";
import type { Price } from "../../agent/model.ts";
import type { Contribution, Plugin, PluginContext } from "../../sdk/plugin.ts";
import { SPENDING } from "../../sdk/spent-keys.ts";
import { kinds } from "../../store/setting-kinds.ts";
import { foldKey, isRecord } from "../../store/settings-file.ts";
import { MOST_DAYS } from "./contract.ts";
import { Ledger, show } from "./ledger.ts";
import { Meter } from "./meter.ts";

const PARTS = ["input", "output", "cached", "cacheWritten"];

function parsePrice(given: unknown): Price | undefined {
  const parts = Object.entries(isRecord(given) ? given : {}).map(([name, amount]) => [
    PARTS.find((part) => foldKey(part) === foldKey(name)),
    kinds.dollars().parse(amount),
  ]);
  const price = Object.fromEntries(parts);
  return !parts.flat().includes(undefined) && "input" in price && "output" in price ? price : undefined;
}

function parsePrices(given: unknown): Record<string, Price> | undefined {
  if (!isRecord(given)) return undefined;
  const prices = Object.entries(given).map(([id, price]) => [id.trim(), parsePrice(price)]);
  return prices.every(([, price]) => price) ? Object.fromEntries(prices) : undefined;
}

function setup({ storage, host }: PluginContext): Contribution {
  const ledger = new Ledger(storage);
  const meter = new Meter(ledger);
  const reports = (): Promise<typeof import("./report.ts")> => import("./report.ts");
  return {
    open: async (thread) => show(thread, await ledger.ofThread(thread.id)),
    turn(turn, next) {
      meter.begin(turn);
      return next(turn);
    },
    step: (turn, next) => meter.step(turn, next),
    send: (sending, next) => meter.send(sending, next),
    forget: (thread) => ledger.forget(thread),
    commands: [
      {
        name: "cost",
        summary: "What the last steps, this thread and today have cost",
        run: async (thread) => (await reports()).forThread(ledger, thread),
      },
    ],
    subcommands: [
      {
        group: "usage",
        takes: "[DAYS]",
        summary: "tokens and cost by day, model and thread",
        run: async ([days]) => (await reports()).forCommandLine(ledger, host, days),
      },
    ],
    tabs: [{ name: "Usage", last: true, read: async (thread) => (await reports()).forInspector(ledger, host, thread) }],
    methods: {
      "usage.thread": {
        summary: "All that a thread and its subagents have used.",
        params: z.object({ thread: z.string() }),
        reach: "read",
        run: ({ thread }: { thread: string }) => ledger.ofThread(thread),
      },
      "usage.report": {
        summary: "Tokens and cost of the last `days`, by day, thread and model.",
        params: z.object({ days: z.optional(z.int().check(z.minimum(1), z.maximum(MOST_DAYS))) }),
        reach: "read",
        run: async ({ days }: { days?: number }) => (await reports()).report(ledger, host, days),
      },
    },
  };
}

/** What requests cost, and the limits on it. */
export const spendingPlugin: Plugin = {
  name: SPENDING,
  settings: {
    prices: {
      ...kinds.object(parsePrices),
      expects:
        'dollars for a million tokens by model, as in {"ID": {"input": 3, "output": 15, "cached": 0.3, "cacheWritten": 3.75}}',
      form: "list",
      addsUp: true,
      personal: true,
      summary: "the prices of hosted models, in US dollars for a million tokens",
    },
  },
  setup,
};
