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
  /** In a face that goes on to other threads, the flag is for its `first` thread alone, or for `new` ones alone. */
  onlyFor?: "first" | "new";
  /** While its flag is given, the variables of these settings are not passed on to a thread that is spawned. */
  dropsVariables?: readonly string[];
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
  /** It may hold keys or tokens, so it goes to a client over the network only when that asks for it. */
  secret?: boolean;
  /** A reason to refuse a value that has the right form. */
  problem?(value: Value): string | undefined;
}

export type Table = Readonly<Record<string, Setting>>;

type Kind<Value> = Pick<Setting<Value>, "parse" | "expects" | "form" | "hint" | "choices">;

export const word = (value: unknown): string => (typeof value === "object" ? "" : String(value).trim().toLowerCase());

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
