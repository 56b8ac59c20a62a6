import type { Row } from "../row.ts";
import { LIMIT, low } from "./common.ts";

const PLUGIN = `import { appendFileSync } from "node:fs";
const file = process.env.HEARTH_EVENTS;
// An opencode that this one starts is not the member.
delete process.env.HEARTH_EVENTS;
const tell = (event, more) => file && appendFileSync(file, JSON.stringify({ event, ...more }) + "\\n");

export const Hearth = async ({ client }) => {
  const answers = new Set();
  let main, busy, error, window;
  tell("opened");
  return {
    "chat.message": async ({ sessionID }) => {
      const { data } = await client.session.get({ path: { id: sessionID } });
      if (data?.parentID) return;
      [main, busy, error] = [sessionID, true, undefined];
      answers.clear();
      tell("began", { conversation: main });
    },
    "chat.params": async ({ sessionID, agent, model }) => {
      if (sessionID === main && agent !== "title") window = model.limit?.context;
    },
    event: async ({ event: { type, properties: { sessionID, info, part, error: problem } } }) => {
      if (type === "permission.asked" || type === "question.asked") return tell("asked");
      if (sessionID !== main) return;
      if (type === "session.compacted") tell("compacted");
      if (type === "session.error") error = problem;
      if (type === "message.updated" && info.role === "assistant" && !info.summary) {
        answers.add(info.id);
        const { input, output, cache } = info.tokens;
        const used = input + output + cache.read + cache.write;
        if (info.time.completed && !info.error) {
          error = undefined;
          tell("said", { used, window, model: info.modelID });
        }
      }
      if (part?.type === "text" && part.time?.end && answers.has(part.messageID)) tell("said", { text: part.text });
      if (type !== "session.idle" || !busy) return;
      busy = false;
      if (!error) tell("ended");
      else tell(error.name === "MessageAbortedError" ? "interrupted" : "failed", { text: error.data?.message ?? error.name });
    },
  };
};
`;

/** A session's list of files and tokens may stand to the right of the box. */
const ASIDE = "(?: {6,}\\S.*)?";
const BLANK = `\\n *┃${ASIDE}`;
const END = `${BLANK}\\n *┃  \\S.*\\n *╹▀{8}`;

export const opencode: Row = {
  title: "opencode",
  tried: "1.19.5",
  programs: ["opencode"],
  probe: { args: ["--help"], prints: "opencode (?:run|serve)" },
  resume: ["--session", "{conversation}"],
  hooks: {
    env: { OPENCODE_CONFIG_CONTENT: '{"plugin":["{folder}/hearth.js"]}' },
    files: { "hearth.js": PLUGIN },
  },
  local: {
    args: ["--model", "hearth/{model}"],
    env: {
      OPENCODE_CONFIG: "{folder}/opencode.json",
      OPENCODE_DISABLE_MODELS_FETCH: "1",
      HEARTH_MODEL_KEY: "{key}",
      // Without a network, it would not start until it has tried for over a minute to install a package.
      npm_config_fetch_retries: "0",
    },
    files: {
      "opencode.json": {
        enabled_providers: ["hearth"],
        small_model: "hearth/{model}",
        provider: {
          hearth: {
            npm: "@ai-sdk/openai-compatible",
            options: { baseURL: "{url}/v1", apiKey: "{env:HEARTH_MODEL_KEY}" },
            models: { "{model}": { limit: { context: "{#window}", output: "{#output}" } } },
          },
        },
      },
    },
  },
  screen: {
    ready: `\\n(?! *┃).*${BLANK}\\n *┃(?:  Ask anything.*|${ASIDE})${END}`,
    draft: `\\n(?! *┃).*${BLANK}((?:\\n *┃.*){1,20}?)${END}`,
    working: low("esc (?:again to )?interrupt", 2),
    consent: "Connect a provider|Select auth method",
    ask: "\\n( *┃ +△ Permission required.*(?:\\n *┃.*){1,60}?\\n *┃ +Allow once.*)(?:\\n.*){0,4}$",
    recognise: "^opencode\\n|^.*\\n(?:OpenCode\\n|OC \\| )",
  },
  options: { "Allow once": ["Enter"], Reject: ["Escape"] },
  limit: LIMIT,
  interrupt: ["Escape", "Escape"],
  erase: ["C-c"],
  compact: "/compact",
  clear: "/new",
};
