import type { Mode } from "../protocol/entries.ts";
import { MODES } from "../protocol/entries.ts";

/** One setting. Its flag, its variable, its help line and its row in the docs all come from here. */
export interface Setting<Value = unknown> {
  summary: string;
  /** Takes the value as JSON holds it or as the text of a flag or variable, and gives undefined for a bad one. */
  parse(value: unknown): Value | undefined;
  /** Completes "must be ...". */
  expects: string;
  form: "value" | "switch" | "list";
  /** The placeholder in help. */
  hint?: string;
  /** The words that it takes. */
  choices?: readonly string[];
  default?: Value;
  /** Also a flag, named as the key in kebab case. */
  flag?: boolean;
  /** Only a flag: never read from a file or a variable. */
  flagOnly?: boolean;
  /** It belongs to the thread, which keeps it when it is resumed. */
  sticky?: boolean;
  /** The same, but only for a value that the thread was given, so that a saved one can still be changed for all. */
  stickyIfGiven?: boolean;
  /** It is acted on as the thread is opened, and must not be again when another process takes the thread over. */
  once?: boolean;
  /** The lists of all sources are joined, so that no source can drop another's rule. */
  addsUp?: boolean;
  /** Whether the value holds a thread back, and so goes with a turn to the process that takes it over. */
  restrains?(value: Value): boolean;
  /** Makes it a limit, of which this is the room that a value leaves. A project, agent or client can only lessen it. */
  room?(value: Value): number;
  /** A limit that holds once any source sets it, even against a flag. */
  firm?: boolean;
  /** Limits rest on it, so no project or agent may set it. */
  personal?: boolean;
  /** A reason to refuse a value that has the right form. */
  problem?(value: Value): string | undefined;
}

type Kind<Value> = Pick<Setting<Value>, "parse" | "expects" | "form" | "hint" | "choices">;

const word = (value: unknown): string => (typeof value === "object" ? "" : String(value).trim().toLowerCase());

function parseAmount(value: unknown, least: number): number | undefined {
  const [, digits, kilo] = /^(\d+(?:\.\d+)?)(k?)$/.exec(word(value)) ?? [];
  const amount = Number(digits) * (kilo ? 1024 : 1);
  return Number.isSafeInteger(amount) && amount >= least ? amount : undefined;
}

function parseText(value: unknown): string | undefined {
  return typeof value === "string" && value ? value : undefined;
}

function parseUrl(value: unknown): string | undefined {
  const text = parseText(value)?.trim() ?? "";
  const url = URL.parse(text.includes("://") ? text : `http://${text}`);
  const usable = url && /^https?:$/.test(url.protocol) && !url.username && !url.password;
  return usable ? url.href.replace(/\/+$/, "") : undefined;
}

/** A list or an object may be given as JSON text. */
function fromJson(value: unknown): unknown {
  try {
    return typeof value === "string" && /^\s*[[{]/.test(value) ? JSON.parse(value) : value;
  } catch {
    return undefined;
  }
}

/** A single text stands for a list of one, or of its parts between separators. */
function parseList(given: unknown, parseItem: typeof parseText, separator?: string): string[] | undefined {
  const value = fromJson(given);
  const items = (separator && typeof value === "string" ? value.split(separator) : [value].flat()).map(parseItem);
  return items.every((item) => item !== undefined) ? items : undefined;
}

const SWITCH_WORDS = new Map(Object.entries({ true: true, on: true, 1: true, false: false, off: false, 0: false }));

/** The kinds of value that settings have. */
export const kinds = {
  text: (hint: string): Kind<string> => ({ parse: parseText, expects: "text", form: "value", hint }),
  amount: (least = 1): Kind<number> => ({
    parse: (value) => parseAmount(value, least),
    expects: `a whole number of at least ${least} (4096 may be written 4k)`,
    form: "value",
    hint: "N",
  }),
  choice: <const Word extends string>(words: readonly Word[], hint = words.join("|")): Kind<Word> => ({
    parse: (value) => words.find((choice) => choice === word(value)),
    expects: `one of ${words.join(", ")}`,
    form: "value",
    hint,
    choices: words,
  }),
  switch: (): Kind<boolean> => ({
    parse: (value) => SWITCH_WORDS.get(word(value)),
    expects: "true or false",
    form: "switch",
  }),
  list: (hint: string): Kind<string[]> => ({
    parse: (value) => parseList(value, parseText),
    expects: "a list of texts",
    form: "list",
    hint,
  }),
  /** `check` is given the parsed JSON. */
  object: <Value>(check: (value: unknown) => Value | undefined): Kind<Value> => ({
    parse: (value) => check(fromJson(value)),
    expects: "a JSON object",
    form: "value",
    hint: "JSON",
  }),
  dollars: (): Kind<number> => ({
    parse: (value) => (/^\$?\d*\.?\d+$/.test(word(value)) ? Number(word(value).replace("$", "")) : undefined),
    expects: "an amount of US dollars, such as 2.50",
    form: "value",
    hint: "USD",
  }),
  urls: (): Kind<string[]> => ({
    parse: (value) => parseList(value, parseUrl, ","),
    expects: "a list of http or https URLs",
    form: "list",
    hint: "URL",
  }),
  url: (): Kind<string> => ({
    parse: parseUrl,
    expects: "an http or https URL with no password in it, such as http://127.0.0.1:8080",
    form: "value",
    hint: "URL",
  }),
};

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
    parse: (value) => (word(value) === MANAGED ? MANAGED : parseUrl(value)),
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
