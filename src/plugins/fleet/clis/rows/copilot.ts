import type { Row } from "../row.ts";
import { APPEND, box, CONSENT, LIMIT, low } from "./common.ts";

const hook = [{ type: "command", bash: APPEND }];

export const copilot: Row = {
  title: "GitHub Copilot CLI",
  tried: "1.0.102",
  programs: ["copilot"],
  probe: { args: ["--version"], prints: "GitHub Copilot CLI" },
  fresh: ["--session-id={conversation}"],
  resume: ["--resume={conversation}"],
  hooks: {
    args: ["--plugin-dir", "{folder}"],
    files: {
      "plugin.json": { name: "hearth", hooks: "hooks.json" },
      "hooks.json": { version: 1, hooks: { UserPromptSubmit: hook, Stop: hook } },
    },
  },
  local: {
    env: {
      COPILOT_PROVIDER_BASE_URL: "{url}/v1",
      COPILOT_PROVIDER_API_KEY: "{key}",
      COPILOT_PROVIDER_MAX_PROMPT_TOKENS: "{input}",
      COPILOT_PROVIDER_MAX_OUTPUT_TOKENS: "{output}",
      COPILOT_MODEL: "{model}",
      COPILOT_OFFLINE: "true",
    },
  },
  // The turn is followed in the transcript alone, which has its end after its answer.
  events: [{ when: { hook_event_name: "UserPromptSubmit" }, is: "opened", conversation: "session_id" }],
  transcript: {
    globs: ["$COPILOT_HOME", "$HOME/.copilot"].map((home) => `${home}/session-state/{conversation}/events.jsonl`),
    rules: [
      { when: { agentId: true } },
      { when: { type: "user.message" }, is: "began" },
      { when: { type: "assistant.message" }, is: "said", text: "data.content", model: "data.model" },
      { when: { type: "session.usage_record" }, used: ["data.usage.inputTokens", "data.usage.outputTokens"] },
      { when: { type: "session.compaction_complete", "data.success": true }, is: "compacted" },
      { when: { type: "permission.requested" }, is: "asked" },
      { when: { type: "hook.start", "data.hookType": "agentStop" }, is: "ended" },
      { when: { type: "session.error" }, is: "failed", text: "data.message" },
      { when: { type: "abort" }, is: "interrupted" },
    ],
  },
  screen: {
    ...box("─", "❯", "─"),
    working: `${low("[◉◎●○] (?:Working|Loading)", 1)}|${low("Compacting conversation history \\(", 8)}`,
    consent: CONSENT,
    ask: "\\n╭─.*((?:\\n│.*){1,60}?\\n│ Do you want to .*(?:\\n│.*){2,14})\\n╰─.*$",
    recognise: "^.*\\n(?:.* - )?GitHub Copilot\\n",
  },
  limit: LIMIT,
  interrupt: ["C-c"],
  erase: ["C-c"],
  compact: "/compact",
  clear: "/clear",
};
