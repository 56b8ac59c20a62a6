import type { Row } from "../row.ts";
import { CONSENT, LIMIT, low } from "./common.ts";

const set = (...settings: string[]): string[] => settings.flatMap((setting) => ["-c", setting]);
const provider = ["name=hearth", "base_url={url}/v1", "env_key=HEARTH_MODEL_KEY", "wire_api=responses"];

/** It has no hooks, since each would need the user's consent. The title names the conversation, and its rollout tells the rest. */
export const codex: Row = {
  title: "Codex",
  tried: "0.177.4",
  programs: ["codex"],
  probe: { args: ["--version"], prints: "codex-cli" },
  // In a shared daemon its tools would have the first member's identity.
  args: ["--no-daemon", ...set('tui.terminal_title=["run-state","thread-id"]')],
  resume: ["resume", "{conversation}"],
  local: {
    args: [
      ...set("model_provider=hearth", "model_context_window={window}"),
      ...set(...provider.map((setting) => `model_providers.hearth.${setting}`)),
      "--model",
      "{model}",
    ],
    env: { HEARTH_MODEL_KEY: "{key}" },
  },
  transcript: {
    globs: ["$CODEX_HOME", "$HOME/.codex"].map((home) => `${home}/sessions/*/*/*/rollout-*-{conversation}*.jsonl`),
    rules: [
      { when: { type: "session_meta" }, is: "opened", conversation: "payload.id" },
      { when: { type: "turn_context" }, model: "payload.model" },
      { when: { type: "compacted" }, is: "compacted" },
      { when: { "payload.type": "task_started" }, is: "began", window: "payload.model_context_window" },
      { when: { "payload.item.type": "AgentMessage" }, is: "said", text: "payload.item.content.*.text" },
      { when: { "payload.type": "token_count" }, used: ["payload.info.last_token_usage.total_tokens"] },
      { when: { "payload.type": "task_complete", "payload.error": true }, is: "failed", text: "payload.error.message" },
      { when: { "payload.type": "task_complete" }, is: "ended", text: "payload.last_agent_message" },
      { when: { "payload.type": "turn_aborted" }, is: "interrupted" },
    ],
  },
  screen: {
    ready: low("\\n› Ask Codex to do anything", 5),
    draft: "\\n─{8}.*\\n› (?!\\d\\. )(.*(?:\\n(?!─{8}).*){0,40})\\n─{8}.*(?:\\n.*){0,8}$",
    working: `^.*\\n(?:Starting|Working|Thinking|Waiting) \\||${low("esc to interrupt\\)", 10)}`,
    consent: `${CONSENT}|Hooks need review|Update available`,
    ask: "\\n( *Would you like to (?:run|make|grant|allow).*(?:\\n.*){2,60}?\\n *Press enter to confirm.*)$",
    conversation: "^.*\\n\\w+ \\| ([0-9a-f-]{28,36})",
    recognise: `^codex\\n|${low("\\n› Ask Codex", 5)}`,
  },
  limit: LIMIT,
  interrupt: ["Escape"],
  erase: ["C-c"],
  compact: "/compact",
  clear: "/new",
};
