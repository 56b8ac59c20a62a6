import type { Row } from "../row.ts";
import { CONSENT, LIMIT, low } from "./common.ts";

/** It takes hooks only from the user's own settings, and speaks only Google's API, which no local engine serves. */
export const gemini: Row = {
  title: "Gemini CLI",
  tried: "0.72.0",
  programs: ["gemini"],
  probe: { args: ["--help"], prints: "Gemini CLI" },
  fresh: ["--session-id", "{conversation}"],
  resume: ["--resume", "{conversation}"],
  transcript: {
    globs: ["$GEMINI_CLI_HOME", "$HOME"].map((home) => `${home}/.gemini/tmp/*/chats/session-*-{short}.jsonl`),
    rules: [
      {
        when: { type: "gemini" },
        is: "said",
        text: "content",
        time: "timestamp",
        used: ["tokens.total"],
        model: "model",
      },
    ],
  },
  screen: {
    // Its box has no frame in a terminal with few colours.
    ready: low("\\n [>*] +Type your message", 6),
    draft: "\\n─{8}.*(?:\\n.*){1,3}?\\n [>*] (.+(?:\\n {2,}\\S.*){0,40})(?:\\n(?![│╭╰]).*){0,16}$",
    working: `^.*\\n[✦⏲]|${low("esc to cancel,|[⠀-⣿] Compressing", 12)}`,
    consent: CONSENT,
    ask: "\\n(│ \\? .*(?:\\n│.*){1,60}?\\n│ . 1\\. Allow once.*(?:\\n│.*){1,8})\\n╰─.*$",
    recognise: "^.*\\n(?:◇ +Ready|✦ +Working|✋ +Action Required)",
  },
  limit: LIMIT,
  interrupt: ["Escape"],
  erase: ["C-c"],
  compact: "/compress",
  clear: "/clear",
};
