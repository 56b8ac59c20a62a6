import * as z from "zod/mini";
import { nearest } from "../../protocol/text.ts";
import type { Contribution, Plugin } from "../../sdk/plugin.ts";
import { isRecord } from "../../store/settings-file.ts";

/** One of the things that a plugin can contribute. */
export interface Place {
  /** `wraps`: middleware. `runs`: a plain function. A schema: things with names, which replace those of built-ins. */
  form: "wraps" | "runs" | z.ZodMiniType;
  /** It can keep something from being done or sent, so it is never done without: its failure fails the work. */
  guards?: true;
  /** What it must resolve with. */
  gives?: z.ZodMiniType;
  /** What stands in for the result of a function that failed. */
  otherwise?: unknown;
}

const text = z.string();
const fn = z.custom((value) => typeof value === "function");
const schema = z.object({ safeParse: fn });
const decision = z.enum(["allow", "ask", "deny"]);
const list = (shape: z.core.$ZodShape): z.ZodMiniType => z.array(z.object(shape));

export const TOOL_OUTPUT = z.object({ text });
const TOOL = z.object({ name: text, description: text, input: schema, title: fn, effects: fn, run: fn });
const COMMANDS = z.array(
  z.union([z.object({ name: text, summary: text, run: fn }), z.object({ name: text, summary: text, work: fn })]),
);

export const PLACES: Record<keyof Contribution, Place> = {
  message: { form: "wraps", guards: true },
  toolbox: { form: "wraps", guards: true, gives: z.map(text, z.object({ run: fn })) },
  request: { form: "wraps", guards: true },
  send: { form: "wraps", guards: true },
  propose: {
    form: "wraps",
    guards: true,
    gives: z.object({ args: z.object({}), advice: z.optional(z.object({ decision, reason: text })) }),
  },
  judge: { form: "wraps", guards: true, gives: z.object({ decision, reason: text, grants: z.array(text) }) },
  call: { form: "wraps", guards: true, gives: TOOL_OUTPUT },
  process: { form: "wraps", guards: true, gives: z.object({ stop: fn }) },
  connect: { form: "wraps", guards: true, gives: z.object({ info: z.object({ id: text }), stream: fn, mayWarm: fn }) },
  limitTools: { form: "runs", guards: true, gives: z.optional(fn) },
  place: { form: "runs", guards: true, gives: z.optional(fn) },
  open: { form: "runs", guards: true },
  findSettings: { form: "runs", guards: true, gives: list({ source: text, values: z.object({}) }) },
  findBundles: { form: "runs", guards: true, gives: list({ name: text }) },
  findUnconfined: { form: "runs", guards: true, gives: z.array(text) },
  prompt: { form: "wraps", gives: z.object({ system: text, tools: list({ name: text }) }) },
  turn: { form: "wraps" },
  step: { form: "wraps", gives: z.object({ reply: z.object({}), results: z.array(z.unknown()), more: z.boolean() }) },
  compact: { form: "wraps" },
  notes: { form: "runs", gives: list({ text }), otherwise: [] },
  findFolder: { form: "runs", gives: z.optional(text) },
  findCommands: { form: "runs", gives: COMMANDS, otherwise: [] },
  checks: { form: "runs", gives: list({ name: text, status: text, detail: text }), otherwise: [] },
  confines: { form: "runs", otherwise: false },
  idle: { form: "runs" },
  modelChanged: { form: "runs" },
  closed: { form: "runs" },
  forget: { form: "runs" },
  close: { form: "runs" },
  tools: { form: z.array(TOOL) },
  commands: { form: COMMANDS },
  subcommands: { form: list({ group: text, summary: text, run: fn }) },
  tabs: { form: list({ name: text, read: fn }) },
  methods: { form: z.record(text, z.object({ params: schema, run: fn })) },
  resident: { form: z.object({ group: text, contract: fn, start: fn }) },
};

const PLUGIN = z.object({
  // It names the plugin's folder.
  name: text.check(z.regex(/^\w[\w.-]*$/)),
  setup: fn,
  settings: z.optional(z.record(text, z.object({ summary: text, form: text, parse: fn }))),
  projectFiles: z.optional(list({ path: text })),
});

/** Throws unless the value has the shape. The value itself is used afterwards, never a parsed copy. */
export function expectShape(shape: z.ZodMiniType, value: unknown, what: string): void {
  const [issue] = shape.safeParse(value).error?.issues ?? [];
  if (issue) throw new Error(`${[what, ...issue.path].join(".")} is missing or not valid`);
}

export function asPlugin(exported: unknown): Plugin {
  if (!isRecord(exported)) throw new Error("its default export must be a plugin, as in { name, setup }");
  expectShape(PLUGIN, exported, "plugin");
  return exported as unknown as Plugin;
}

export function asContribution(given: unknown): Contribution {
  if (given instanceof Promise) given.catch(() => {});
  if (!isRecord(given) || given instanceof Promise) throw new Error("setup must return an object, and not be async");
  for (const [key, value] of Object.entries(given)) {
    const place = PLACES[key as keyof Contribution];
    if (!place) throw new Error(`a plugin has no "${key}"; did you mean "${nearest(key, Object.keys(PLACES))[0]}"?`);
    if (value !== undefined) expectShape(typeof place.form === "string" ? fn : place.form, value, key);
  }
  return given;
}
