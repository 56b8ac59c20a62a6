import { noteOn } from "../../agent/prompt.ts";
import { clip } from "../../agent/tokens.ts";
import type { Contribution, Plugin, PluginContext, PluginMethod } from "../../sdk/plugin.ts";
import { kinds } from "../../store/setting-kinds.ts";
import type { Briefing } from "./contract.ts";
import type { Desk } from "./desk.ts";
import type { Lender } from "./lender.ts";
import { methodsOf } from "./methods.ts";
import { borrows, isLent, obstacleTo, refuse, rootOf, standIn } from "./refusals.ts";

const TOPIC = "client-instructions";
const WITHDRAWN = "The project's earlier instructions no longer apply.";

function setup(context: PluginContext): Contribution {
  const { storage } = context;
  let desk: Desk | undefined;
  let lender: Lender | undefined;
  const loadDesk = async (): Promise<Desk> => {
    const { Desk } = await import("./desk.ts");
    desk ??= new Desk();
    return desk;
  };
  const loadLender = async (): Promise<Lender> => {
    const { Lender } = await import("./lender.ts");
    lender ??= new Lender(context);
    return lender;
  };

  return {
    methods: methodsOf(context, loadDesk, loadLender) as Record<string, PluginMethod>,
    async open(thread) {
      if (borrows(thread) && thread.settings.goal) refuse("a goal cannot tell what has changed");
    },
    async toolbox(search, next) {
      const tools = await next(search);
      if (lender?.has(search.thread)) return new Map(tools).set(lender.door.name, lender.door);
      return borrows(search.thread) ? new Map([...tools].map(([name, tool]) => [name, standIn(tool)])) : tools;
    },
    async judge(call, next) {
      const verdict = await next(call);
      if (call.tool === lender?.door) return { ...verdict, decision: "allow" };
      if (!borrows(call.thread) || verdict.decision === "deny") return verdict;
      if (isLent(call)) return { ...verdict, decision: "allow", reason: "The client decides.", guarded: false };
      const reason = obstacleTo(call);
      return reason ? { ...verdict, decision: "deny", reason, grants: [] } : verdict;
    },
    async call(call, next) {
      if (borrows(call.thread) && isLent(call)) return (await loadDesk()).handOver(call);
      await lender?.prepare(call);
      return next(call);
    },
    process: async (launch, next) =>
      borrows(launch.turn.thread) ? refuse("no check or other program can run on them") : next(launch),
    async notes(thread, model) {
      if (!borrows(thread)) return [];
      const { instructions } = (await storage.get<Briefing>(`briefing:${rootOf(thread).id}`)) ?? {};
      const text = instructions
        ? clip(instructions, model.info.window / 5)
        : noteOn(thread.entries, TOPIC) && WITHDRAWN;
      return text ? [{ topic: TOPIC, pinned: true, text }] : [];
    },
    async turn(turn, next) {
      const { thread } = turn;
      if (!thread.settings.clientTools || thread.parent) return next(turn);
      let notes: string[] = [];
      await storage.update<Briefing | undefined>(`briefing:${thread.id}`, (briefing) => {
        notes = briefing?.notes ?? [];
        return briefing && { ...briefing, notes: [] };
      });
      for (const text of notes) await thread.append({ kind: "note", data: { text } });
      return next(turn);
    },
    closed: async ({ id }) => desk?.forget(id),
    forget: async (thread) => void (await storage.update(`briefing:${thread}`, () => undefined)),
    close: async () => desk?.close(),
  };
}

/** Hands a thread's file and shell calls to an attached client, and on that client runs them. */
export const clientToolsPlugin: Plugin = {
  name: "client-tools",
  settings: {
    clientTools: {
      ...kinds.switch(),
      flagOnly: true,
      sticky: true,
      summary: "with attach, run file and shell tools in this folder and not on the server",
    },
    clientTimeout: {
      ...kinds.amount(),
      default: 30,
      problem: (seconds) => (seconds > 86_400 ? "the most is 86,400." : undefined),
      summary: "seconds that a server waits for a client to take a tool call, or to be heard from during one",
    },
  },
  setup,
};
