import type { Row } from "../row.ts";
import { box, CONSENT, commandHooks, HOOK_EVENTS, LIMIT, low } from "./common.ts";

export const qwen: Row = {
  title: "Qwen Code",
  tried: "0.24.4",
  programs: ["qwen"],
  probe: { args: ["--help"], prints: "Qwen Code" },
  fresh: ["--session-id", "{conversation}"],
  resume: ["--resume", "{conversation}"],
  hooks: {
    env: { QWEN_CODE_SYSTEM_DEFAULTS_PATH: "{folder}/settings.json" },
    files: {
      "settings.json": {
        hooks: commandHooks("SessionStart", "UserPromptSubmit", "PermissionRequest", "Stop", "StopFailure"),
        // A suggestion looks like something that a person has typed.
        ui: { enableFollowupSuggestions: false },
      },
    },
  },
  local: {
    args: ["--auth-type", "openai", "--model", "{model}"],
    env: { OPENAI_BASE_URL: "{url}/v1", OPENAI_API_KEY: "{key}", OPENAI_MODEL: "{model}" },
    files: { "settings.json": { model: { generationConfig: { contextWindowSize: "{#window}" } } } },
  },
  events: [
    { when: { hook_event_name: "Stop" }, is: "ended", text: "last_assistant_message", window: "context_limit" },
    ...HOOK_EVENTS,
  ],
  transcript: { rules: [{ when: { type: "assistant" }, used: ["usageMetadata.totalTokenCount"], model: "model" }] },
  screen: {
    ...box("─", "[>*]", "─", "Type your message.*"),
    working: `^.*\\n[◐◑◒◓]|${low("esc to cancel\\)", 10)}`,
    interrupted: "^.*\\nQwen - ",
    consent: `${CONSENT}|Connect a [Pp]rovider`,
    ask: "\\n( *\\? \\S.*(?:\\n.*){2,60}?)\\n.*Waiting for user confirmation.*$",
    recognise: "^.*\\n.{0,3}Qwen - ",
  },
  limit: LIMIT,
  interrupt: ["Escape"],
  erase: ["C-c"],
  compact: "/compress",
  clear: "/clear",
};
