import { badUsage } from "../../protocol/errors.ts";
import type { AGENT_BACKENDS, Settings } from "../../store/settings-table.ts";

/** An npm package that speaks ACP for a program which does not. */
export interface Adapter {
  package: string;
  version: string;
  /** The name of its program. */
  command: string;
  /** The variable that tells it which program to drive. */
  programEnv: string;
}

/** An agent that speaks the Agent Client Protocol. */
export interface Row {
  title: string;
  /** The user's own program, and the arguments that make it speak ACP. */
  command: string[];
  adapter?: Adapter;
  /** Who gets the conversation. */
  away: string;
  /** The variables that it gets although they hold a model's key. */
  keys?: string[];
  /** A value that is not text is given as JSON. `{cwd}` stands for the workspace. */
  env?: Record<string, unknown>;
  /** The `_meta` of a session. */
  meta?: Record<string, unknown>;
  /** The session mode in which it asks the most. */
  mode?: string;
  /** Tools that only touch its own state, which are allowed and not shown. */
  harmless?: string[];
  /** False when it reads files without asking. */
  asksToRead?: boolean;
  /** Its request for permission can overtake the words before the call. An update of the call follows those. */
  asksEarly?: boolean;
  install?: string;
  login?: string;
  /** It has been run against the real program. */
  tried?: boolean;
}

/** All that would act between turns, move its folder, or change its mode. */
const CLAUDE_WITHOUT = [
  ...["EnterPlanMode", "ExitPlanMode", "EnterWorktree", "ExitWorktree", "Workflow", "Monitor"],
  ...["ScheduleWakeup", "CronCreate", "CronDelete", "CronList"],
];

const BUILT_IN: Record<(typeof AGENT_BACKENDS)[number], Row> = {
  claude: {
    title: "Claude Code",
    command: ["claude"],
    adapter: {
      package: "@agentclientprotocol/claude-agent-acp",
      version: "0.117.1",
      command: "claude-agent-acp",
      programEnv: "CLAUDE_CODE_EXECUTABLE",
    },
    away: "Anthropic",
    keys: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
    // A command is judged as if it started in the workspace.
    env: { CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR: "1", CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: "1" },
    meta: {
      claudeCode: {
        // Else it says nothing for minutes while it tries a refused key or an overloaded server again.
        emitRawSDKMessages: [{ type: "system", subtype: "api_retry" }],
        options: {
          // Without a terminal it would run a cloned project's hooks and servers, and ask nobody for trust.
          settingSources: ["user"],
          // An ask rule outranks every allow rule.
          settings: { permissions: { ask: ["*"] }, sandbox: { autoAllowBashIfSandboxed: false } },
          allowDangerouslySkipPermissions: false,
          disallowedTools: CLAUDE_WITHOUT,
          // Else an @path in a message, or in a tool's output that is handed over, is read without a question.
          verbatimPrompts: true,
          // Else it pays a model for one.
          title: "Hearth",
        },
      },
    },
    mode: "default",
    harmless: ["ToolSearch", "TodoWrite", "TaskCreate", "TaskUpdate", "TaskList", "TaskGet"],
    asksToRead: true,
    asksEarly: true,
    install: "npm install -g @anthropic-ai/claude-code",
    login: "claude auth login",
    tried: true,
  },
  codex: {
    title: "Codex",
    command: ["codex"],
    adapter: {
      package: "@agentclientprotocol/codex-acp",
      version: "2.14.1",
      command: "codex-acp",
      programEnv: "CODEX_PATH",
    },
    away: "OpenAI",
    keys: ["OPENAI_API_KEY", "CODEX_API_KEY"],
    // The adapter trusts every folder of which nothing else is said.
    env: { INITIAL_AGENT_MODE: "read-only", CODEX_CONFIG: { projects: { "{cwd}": { trust_level: "untrusted" } } } },
    mode: "read-only",
    asksToRead: false,
    install: "npm install -g @openai/codex",
    login: "codex login",
    tried: true,
  },
  opencode: {
    title: "opencode",
    command: ["opencode", "acp"],
    away: "opencode's provider",
    keys: ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY"],
    // An agent's own permissions outrank the user's general ones, but do not bind its subagents.
    env: {
      OPENCODE_DISABLE_PROJECT_CONFIG: "1",
      OPENCODE_CONFIG_CONTENT: {
        agent: { hearth: { mode: "primary", permission: { "*": "ask", task: "deny", question: "deny" } } },
      },
    },
    mode: "hearth",
    harmless: ["todowrite"],
    asksToRead: true,
    install: "npm install -g opencode-ai",
    login: "opencode auth login",
    tried: true,
  },
  gemini: {
    title: "Gemini CLI",
    command: ["gemini", "--acp", "--approval-mode", "default"],
    away: "Google",
    keys: ["GEMINI_API_KEY", "GOOGLE_API_KEY"],
    asksToRead: false,
    install: "npm install -g @google/gemini-cli",
    login: "gemini",
  },
  qwen: {
    title: "Qwen Code",
    command: ["qwen", "--acp", "--approval-mode", "default"],
    away: "Qwen Code's provider",
    keys: ["OPENAI_API_KEY"],
    asksToRead: false,
    install: "npm install -g @qwen-code/qwen-code",
    login: "qwen",
  },
};

/** By the name that `--backend` takes. A user's row with a built-in name changes the fields that it has. */
export function rowsIn({ vendors = {} }: Pick<Settings, "vendors">): Map<string, Row> {
  const rows = new Map<string, Row>(Object.entries(BUILT_IN));
  for (const [name, own] of Object.entries(vendors)) {
    const base = rows.get(name);
    const plain = { title: name, command: [], away: `${name}'s provider` };
    rows.set(base ? name : `acp:${name}`, { ...(base ?? plain), ...own, env: { ...base?.env, ...own.env } });
  }
  return rows;
}

export function rowNamed(name: string, settings: Pick<Settings, "vendors">): Row {
  const rows = rowsIn(settings);
  const row = rows.get(name);
  if (row) return row;
  const known = [...rows.keys()].join(", ");
  throw badUsage(`No agent is named ${name}. There are ${known}; the setting vendors adds others.`);
}
