import type { Mode } from "../protocol/entries.ts";
import { MODES } from "../protocol/entries.ts";
import { kinds, type Setting, word } from "./setting-kinds.ts";

/** Servers that are looked for, and recognised by their answers. */
export const ENGINE_BACKENDS = ["llamacpp", "ollama", "lmstudio", "openai"] as const;
export type EngineBackend = (typeof ENGINE_BACKENDS)[number];

/** APIs that are asked only once they have been chosen. */
export const HOSTED_BACKENDS = ["openrouter", "anthropic", "responses"] as const;
export type HostedBackend = (typeof HOSTED_BACKENDS)[number];

/** Programs with a loop and tools of their own. One that the user has added is named `acp:NAME`. */
export const AGENT_BACKENDS = ["claude", "codex", "opencode", "gemini", "qwen"] as const;
export type AgentBackend = (typeof AGENT_BACKENDS)[number] | `acp:${string}`;

export const isAgentBackend = (name = ""): name is AgentBackend =>
  /^acp:[a-z][\w-]*$/.test(name) || AGENT_BACKENDS.some((known) => known === name);

/** All that `--backend` takes. */
export const BACKENDS = [...ENGINE_BACKENDS, ...HOSTED_BACKENDS, ...AGENT_BACKENDS] as const;
export type Backend = (typeof BACKENDS)[number] | AgentBackend;

/** Stands for the address of the llama.cpp that Hearth runs itself, which has another port after each start. */
export const MANAGED = "managed";

export const THINK_LEVELS = ["off", "minimal", "low", "medium", "high", "xhigh"] as const;
export type ThinkLevel = (typeof THINK_LEVELS)[number];

/** The values in force for a thread. A plugin adds its own by declaration merging. */
export interface Settings {
  backend?: Backend;
  baseUrl?: string;
  model?: string;
  apiKeyEnv?: string;
  keyOverHttp?: boolean;
  engines?: string[];
  context?: number;
  maxTokens?: number;
  think?: ThinkLevel;
  keepAlive: string;
  modelRoots: string[];
  llamaServer?: string;
  serverCommand?: string[];
  enginePort?: number;
  /** In seconds. */
  engineIdle: number;
  toolCalls: "auto" | "native" | "text";
  mode?: Mode;
  approvals: "strict" | "auto";
  yes: boolean;
  trust: boolean;
  allow: string[];
  ask: string[];
  deny: string[];
  /** In seconds. */
  approvalTimeout?: number;
  maxSteps: number;
  /** In US dollars. */
  maxCost?: number;
  maxDailyCost?: number;
  localOnly?: boolean;
  localServers?: string[];
  systemPrompt?: string;
}

export const MODEL_SETTINGS = ["backend", "baseUrl", "model", "apiKeyEnv", "context", "toolCalls"];

/** Whether a child's settings ask for another model or server than its parent's do. */
export function namesOtherModel(child: Partial<Settings>, parent: Settings): boolean {
  return (["model", "baseUrl", "backend"] as const).some((key) => child[key] && child[key] !== parent[key]);
}

export type SettingsTable = { [Key in keyof Settings]?: Setting<NonNullable<Settings[Key]>> };

const costLimit = (summary: string): Setting<number> => ({
  ...kinds.dollars(),
  flag: true,
  room: (dollars) => dollars,
  restrains: (dollars) => dollars !== undefined,
  summary,
});

export const coreSettings: SettingsTable = {
  backend: {
    ...kinds.choice(BACKENDS, "NAME"),
    parse: (value) => kinds.choice(BACKENDS).parse(value) ?? [word(value)].find(isAgentBackend),
    flag: true,
    summary: `${BACKENDS.join(", ")} or acp:NAME; detected when left out`,
  },
  baseUrl: {
    ...kinds.url(),
    parse: (value) => (word(value) === MANAGED ? MANAGED : kinds.url().parse(value)),
    flag: true,
    summary: `where the engine listens, with or without /v1; "${MANAGED}" is Hearth's own llama.cpp`,
  },
  model: {
    ...kinds.text("ID"),
    flag: true,
    summary: "which model; else the last used, a loaded one, or one with tools",
  },
  apiKeyEnv: { ...kinds.text("VAR"), flag: true, summary: "the variable that holds the key for the base URL" },
  keyOverHttp: {
    ...kinds.switch(),
    flag: true,
    summary: "let a hosted API's key go to another machine by plain http",
  },
  engines: {
    ...kinds.urls(),
    summary: "where to look for engines, instead of the usual loopback ports",
  },
  context: { ...kinds.amount(1024), flag: true, summary: "the window in tokens; 32768 and 32k are the same" },
  maxTokens: { ...kinds.amount(), flag: true, summary: "the most tokens of one reply" },
  think: { ...kinds.choice(THINK_LEVELS, "LEVEL"), flag: true, summary: THINK_LEVELS.join(", ") },
  keepAlive: {
    ...kinds.text("TIME"),
    parse: (value) => /^-?(\d+(\.\d+)?[smh])+$/.exec(word(value))?.[0],
    expects: "a time such as 30m or 2h",
    default: "30m",
    summary: "how long Ollama keeps the model loaded; a negative time is for ever",
  },
  modelRoots: {
    ...kinds.list("DIR"),
    default: [],
    addsUp: true,
    summary: "more folders in which to look for GGUF files",
  },
  llamaServer: {
    ...kinds.text("PROGRAM"),
    summary: "the llama-server to run; else Hearth's own, or the one on the PATH",
  },
  serverCommand: {
    ...kinds.list("JSON"),
    secret: true,
    form: "value",
    flag: true,
    problem: (argv) => (argv.length === 0 ? "it needs at least a program." : undefined),
    summary: "a server to start, as a list of arguments with {host}, {port}, {model} and {context}",
  },
  enginePort: {
    ...kinds.amount(),
    problem: (port) => (port > 65535 ? "the highest port is 65535." : undefined),
    summary: "the loopback port of Hearth's own llama.cpp; else any free one",
  },
  engineIdle: {
    ...kinds.amount(0),
    default: 900,
    summary: "seconds that a server which Hearth started stays after the last Hearth has ended",
  },
  toolCalls: {
    ...kinds.choice(["auto", "native", "text"]),
    default: "auto",
    summary: "use the engine's tool calling or a text protocol; auto asks the engine",
  },
  mode: { ...kinds.choice(MODES), flag: true, once: true, summary: "allow all tools, the read-only ones, or none" },
  approvals: {
    ...kinds.choice(["strict", "auto"]),
    default: "strict",
    restrains: (value) => value === "strict",
    flag: true,
    summary: "with auto, undoable edits and sandboxed commands do not ask",
  },
  approvalTimeout: {
    ...kinds.amount(),
    flag: true,
    problem: (seconds) => (seconds > 2_000_000 ? "the most is 2,000,000." : undefined),
    summary: "seconds after which a question that nobody has answered is a refusal; else it waits",
  },
  yes: {
    ...kinds.switch(),
    default: false,
    restrains: (yes) => !yes,
    flagOnly: true,
    summary: "approve ordinary edits and commands",
  },
  trust: {
    ...kinds.switch(),
    default: false,
    restrains: (trust) => !trust,
    flagOnly: true,
    summary: "use this project's own settings for this run",
  },
  maxSteps: { ...kinds.amount(), default: 1000, flag: true, summary: "the most model requests of one turn" },
  maxCost: { ...costLimit("the most that a thread and its subagents cost, in US dollars"), stickyIfGiven: true },
  maxDailyCost: costLimit("the most that all threads cost in a day, in US dollars"),
  localOnly: {
    ...kinds.switch(),
    flag: true,
    sticky: true,
    firm: true,
    room: (on) => (on ? 0 : Infinity),
    restrains: (on) => on === true,
    summary: "keep the thread's text on this machine",
  },
  localServers: {
    ...kinds.urls(),
    personal: true,
    summary: "loopback servers that you know to run their models themselves",
  },
  systemPrompt: { ...kinds.text("TEXT"), flag: true, summary: "extra instructions for the model" },
};
