import type { Row } from "../row.ts";
import { CONSENT, LIMIT, low } from "./common.ts";

const EXTENSION = `import { appendFileSync } from "node:fs";
const { HEARTH_EVENTS, HEARTH_LOCAL_URL, HEARTH_LOCAL_MODEL, HEARTH_LOCAL_WINDOW, HEARTH_LOCAL_OUTPUT } = process.env;

export default function (pi) {
  if (HEARTH_LOCAL_URL) {
    const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
    const sizes = { contextWindow: Number(HEARTH_LOCAL_WINDOW), maxTokens: Number(HEARTH_LOCAL_OUTPUT) };
    const model = { id: HEARTH_LOCAL_MODEL, name: HEARTH_LOCAL_MODEL, reasoning: false, input: ["text"], cost, ...sizes };
    const compat = { supportsDeveloperRole: false };
    const server = { baseUrl: HEARTH_LOCAL_URL, apiKey: "$HEARTH_MODEL_KEY", api: "openai-completions" };
    pi.registerProvider("hearth", { ...server, models: [{ ...model, compat }] });
  }
  const tell = (event, context, text) => {
    const { tokens: used, contextWindow: window } = context.getContextUsage() ?? {};
    const conversation = context.sessionManager.getSessionId();
    const line = JSON.stringify({ event, text, conversation, used, window, model: context.model?.id });
    appendFileSync(HEARTH_EVENTS, line + "\\n");
  };
  let error;
  pi.on("session_start", (_, context) => tell("opened", context));
  pi.on("before_agent_start", (_, context) => tell("began", context));
  pi.on("ui_prompt_start", (_, context) => tell("asked", context));
  pi.on("session_compact", (_, context) => tell("compacted", context));
  pi.on("message_end", ({ message }, context) => {
    if (message.role !== "assistant") return;
    error = message.stopReason === "error" ? message.errorMessage || "The request failed." : undefined;
    if (!error) tell("said", context, message.content.map((block) => block.text ?? "").join(""));
  });
  pi.on("agent_settled", ({ aborted }, context) => {
    tell(aborted ? "interrupted" : error ? "failed" : "ended", context, error);
  });
}
`;

const FOOTER = "\\n─{8}.*(?:\\n.+){2,6}$";

export const pi: Row = {
  title: "pi",
  tried: "1.11.0",
  programs: ["pi"],
  probe: { args: ["--help"], prints: "coding assistant" },
  fresh: ["--session-id", "{conversation}"],
  resume: ["--session-id", "{conversation}"],
  hooks: {
    args: ["--extension", "{folder}/hearth.js"],
    env: { HEARTH_LOCAL_URL: "" },
    files: { "hearth.js": EXTENSION },
  },
  local: {
    args: ["--provider", "hearth", "--model", "{model}"],
    env: {
      HEARTH_LOCAL_URL: "{url}/v1",
      HEARTH_LOCAL_MODEL: "{model}",
      HEARTH_LOCAL_WINDOW: "{window}",
      HEARTH_LOCAL_OUTPUT: "{output}",
      HEARTH_MODEL_KEY: "{key}",
    },
  },
  screen: {
    ready: `\\n──.*─{8}\\n${FOOTER}`,
    // Its pickers stand between the same two rules, and start with a blank line.
    draft: `\\n──.*─{8}\\n((?!─{8}).+(?:\\n(?!─{8}).*){0,40})${FOOTER}`,
    working: low("[⠀-⣿] (?:Working|Compacting|Auto-compacting|Retrying)", 10),
    consent: CONSENT,
    recognise: "^pi\\n|^.*\\nπ - ",
  },
  limit: LIMIT,
  interrupt: ["Escape"],
  erase: ["C-c"],
  compact: "/compact",
  clear: "/new",
};
