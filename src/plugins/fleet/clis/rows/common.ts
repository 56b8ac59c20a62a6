import type { Rule } from "../row.ts";

/** A hook that needs no server: it appends what it is given as one line. */
export const APPEND = `printf '%s\\n' "$(cat)" >> "$HEARTH_EVENTS"`;

/** The form of hooks that Claude Code began. */
export const commandHooks = (...events: string[]): object =>
  Object.fromEntries(events.map((event) => [event, [{ hooks: [{ type: "command", command: APPEND }] }]]));

const answer = { text: "last_assistant_message", model: "model" };
const pinned = { conversation: "session_id", transcript: "transcript_path" };
const on = (event: string, more = {}): Rule["when"] => ({ hook_event_name: event, ...more });

export const HOOK_EVENTS: Rule[] = [
  { when: on("PermissionRequest"), is: "asked" },
  // What a subagent does is not what the member does.
  { when: { agent_id: true } },
  { when: on("SessionStart", { source: "compact" }), is: "compacted" },
  { when: on("SessionStart"), is: "opened", model: "model", ...pinned },
  // One without a prompt only hands a tool's result back.
  { when: on("UserPromptSubmit", { prompt: true }), is: "began", text: "prompt", ...pinned },
  { when: on("Stop", { "background_tasks.*.type": "subagent" }), is: "waiting", ...answer },
  { when: on("Stop"), is: "ended", window: "context_window.context_window_size", ...answer },
  { when: on("StopFailure"), is: "failed", ...answer },
];

/** The pattern of an input box: a mark at the start of a line, under one rule and above another, near the bottom. */
export function box(top: string, mark: string, bottom: string, hint = ""): { ready: string; draft: string } {
  const [start, end] = [`\\n *${top}{8}.*\\n *${mark}`, `\\n *${bottom}{8}.*(?:\\n.*){0,8}$`];
  return {
    ready: `${start}\u00a0?(?: *(?:${hint || "(?!)"}))?${end}`,
    draft: `${start}\\s(?!\\d\\. )(.*(?:\\n(?! *${bottom}{8}).*){0,40})${end}`,
  };
}

/** The text is on one of the last lines. */
export const low = (pattern: string, lines: number): string => `(?:${pattern}).*(?:\\n.*){0,${lines}}$`;

export const CONSENT =
  "[Tt]rust (?:this|the|project|all)|[Ff]older trust|Do you trust|[Ss]ign in|[Ll]og ?in method|authenticate|use this API key";

export const LIMIT =
  "hit your [\\w' -]{0,24}limit|[Uu]sage limit|[Qq]uota (?:exceeded|exhausted)|[Rr]ate.limit(?:ed| )";
