import type { Thread } from "../../agent/thread.ts";
import { badUsage } from "../../protocol/errors.ts";
import type { CommandOutcome, Host } from "../../protocol/methods.ts";
import { THINK_LEVELS } from "../../store/settings-table.ts";

export async function setThinking(
  host: Host,
  { id: thread, settings }: Thread,
  text: string,
): Promise<string | CommandOutcome> {
  const level = text.trim().toLowerCase();
  const levels = ["default", ...THINK_LEVELS];
  if (!level) {
    const now = settings.think ?? "default";
    return {
      text: "Thinking",
      choices: levels.map((label) => ({ label, detail: label === now ? "now" : "", command: `/think ${label}` })),
    };
  }
  if (!levels.includes(level)) throw badUsage(`The levels are ${levels.join(", ")}.`);
  await host.call("thread.configure", { thread, options: { think: level === "default" ? null : level } });
  return level === "default" ? "Thinking is left to the engine." : `Thinking is ${level}.`;
}
