import type { Row } from "../row.ts";
import { box, CONSENT, commandHooks, HOOK_EVENTS, LIMIT, low } from "./common.ts";

const LOCAL = {
  ANTHROPIC_BASE_URL: "{url}",
  ANTHROPIC_MODEL: "{model}",
  ANTHROPIC_DEFAULT_HAIKU_MODEL: "{model}",
  ANTHROPIC_DEFAULT_SONNET_MODEL: "{model}",
  ANTHROPIC_DEFAULT_OPUS_MODEL: "{model}",
  // The user's own key is not for this server.
  ANTHROPIC_API_KEY: "",
  CLAUDE_CODE_USE_BEDROCK: "",
  CLAUDE_CODE_USE_VERTEX: "",
  CLAUDE_CODE_MAX_CONTEXT_TOKENS: "{window}",
  CLAUDE_CODE_MAX_OUTPUT_TOKENS: "{output}",
  // It would change the start of the prompt, and so empty the engine's cache.
  CLAUDE_CODE_ATTRIBUTION_HEADER: "0",
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
};
const tokens = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens"];

export const claude: Row = {
  title: "Claude Code",
  tried: "2.1.358",
  programs: ["claude"],
  probe: { args: ["--version"], prints: "Claude Code" },
  // A suggestion looks like something that a person has typed.
  env: { CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION: "false" },
  fresh: ["--session-id", "{conversation}"],
  resume: ["--resume", "{conversation}"],
  hooks: {
    args: ["--settings", "{folder}/settings.json"],
    files: {
      "settings.json": {
        hooks: commandHooks("SessionStart", "UserPromptSubmit", "PermissionRequest", "Stop", "StopFailure"),
      },
    },
  },
  // In the file too, since the variables in the user's own settings outrank the environment.
  local: { env: { ...LOCAL, ANTHROPIC_AUTH_TOKEN: "{key}" }, files: { "settings.json": { env: LOCAL } } },
  events: HOOK_EVENTS,
  transcript: {
    rules: [
      { when: { isSidechain: true } },
      { when: { isApiErrorMessage: true } },
      { when: { type: "user", origin: true }, is: "heard" },
      { when: { subtype: "compact_boundary" }, is: "compacted" },
      {
        when: { type: "assistant" },
        is: "said",
        text: "message.content.*.text",
        time: "timestamp",
        used: tokens.map((name) => `message.usage.${name}`),
      },
    ],
  },
  screen: {
    ...box("─", "❯", "─", 'Try ".*'),
    working: `${low("esc to interrupt", 2)}|${low("\\n[·✢✳✶✻✽*] [A-Z][\\w' -]{2,40}…", 12)}`,
    interrupted: low("Interrupted · ", 10),
    consent: `${CONSENT}|Choose the text style|Bypass Permissions mode`,
    ask: "\\n─{8}.*\\n((?:(?!─{8}).*\\n){0,60}? *Do you want to (?:proceed|make|create|overwrite|allow).*(?:\\n.*){2,14}?\\n.*[Ee]sc to cancel.*)$",
    recognise: "^claude\\n|^.*\\n.{0,2}Claude Code\\n",
  },
  limit: LIMIT,
  interrupt: ["Escape"],
  erase: ["C-c"],
  compact: "/compact",
  clear: "/clear",
};
