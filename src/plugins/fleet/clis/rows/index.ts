import type { Row } from "../row.ts";
import { claude } from "./claude.ts";
import { codex } from "./codex.ts";
import { copilot } from "./copilot.ts";
import { gemini } from "./gemini.ts";
import { opencode } from "./opencode.ts";
import { pi } from "./pi.ts";
import { qwen } from "./qwen.ts";
import { shell } from "./shell.ts";

export const ROWS: Record<string, Row> = { claude, codex, opencode, pi, gemini, qwen, copilot, shell };

/** Takes an adopted session that no row recognises. */
export const FALLBACK = "shell";
