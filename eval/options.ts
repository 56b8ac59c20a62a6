import { parseArgs } from "node:util";
import * as z from "zod/mini";
import { kinds } from "../src/store/setting-kinds.ts";
import { tasks } from "./tasks.ts";

const HARNESSES = ["hearth", "pi"];

const text = z.optional(z.string().check(z.minLength(1)));
const amount = (fallback: number, least = 1) =>
  z._default(z.pipe(z.transform(kinds.amount(least).parse), z.number()), fallback);
const names = <Name extends z.ZodMiniType<string, string>>(name: Name, fallback: string[]) =>
  z._default(
    z.pipe(
      z.transform((list: string) => list.split(",")),
      z.array(name),
    ),
    fallback as z.output<Name>[],
  );
const taskPrefix = z.string().check(z.refine((prefix) => tasks.some(({ name }) => name.startsWith(prefix))));

/** Each flag: its schema, its placeholder and its line of help. */
const FLAGS = {
  "base-url": [
    z.optional(z.pipe(z.transform(kinds.url().parse), z.string())),
    "URL",
    "a Chat Completions server; else llama-server is started",
  ],
  model: [text, "ID", "the server's model; with no --base-url, a GGUF file or the name of a trained test model"],
  "api-key-env": [text, "VAR", "the variable that holds the key"],
  context: [amount(16384, 1024), "N", "the window that both harnesses are told, at least 1024 (16k)"],
  harness: [names(z.enum(HARNESSES), HARNESSES), "LIST", "hearth, pi or hearth,pi (both)"],
  only: [names(taskPrefix, [""]), "LIST", "the tasks whose names start so, as in fix,find-2 (all)"],
  timeout: [amount(600), "N", "seconds for one run (600)"],
  "max-steps": [amount(20), "N", "model requests for one run (20)"],
  "max-tokens": [amount(2048), "N", "tokens of one reply (2048)"],
  temperature: [z._default(z.coerce.number().check(z.minimum(0)), 0), "N", "sent with every request, 0 or more (0)"],
  seed: [amount(1, 0), "N", "sent with every request (1)"],
  out: [text, "DIR", "where results and transcripts go (a new folder in the temporary folder)"],
} as const;

export type Options = { [Name in keyof typeof FLAGS]: z.output<(typeof FLAGS)[Name][0]> } & { hearthFlags: string[] };

export const USAGE = `Usage: npm run eval -- [FLAGS] [-- FLAGS FOR HEARTH]

${Object.entries(FLAGS)
  .map(([name, [, hint, help]]) => `  ${`--${name} ${hint}`.padEnd(19)}${help}`)
  .join("\n")}

Tasks: ${tasks.map(({ name }) => name).join(" ")}`;

export function parseOptions(argv: string[]): Options {
  const split = argv.includes("--") ? argv.indexOf("--") : argv.length;
  const options = Object.fromEntries(Object.keys(FLAGS).map((name) => [name, { type: "string" as const }]));
  const { values } = parseArgs({ args: argv.slice(0, split), options });
  const entries = Object.entries(FLAGS).map(([name, [schema, , help]]) => {
    const { success, data } = z.safeParse(schema, values[name]);
    if (!success) throw new Error(`--${name} cannot be "${values[name]}"; it takes ${help}`);
    return [name, data];
  });
  return { ...Object.fromEntries(entries), hearthFlags: argv.slice(split + 1) };
}
