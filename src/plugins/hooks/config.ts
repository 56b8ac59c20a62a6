import { getNodeValue, type Node, type ParseError, parseTree } from "jsonc-parser";
import * as z from "zod/mini";
import { ruleProblem } from "../../policy/rules.ts";
import { toFailure } from "../../protocol/errors.ts";
import { isLike, nearest, oneLine } from "../../protocol/text.ts";
import type { Bundle } from "../../sdk/bundle.ts";
import { word } from "../../store/setting-kinds.ts";
import { foldKey, isRecord, type Values } from "../../store/settings-file.ts";

interface EventRow {
  /** The usual timeout. */
  seconds: number;
  /** A hook that fails blocks, since it may have been there to say no. */
  guards?: true;
  /** A block has a meaning here. Elsewhere it is only shown to the user. */
  blocks?: true;
  /** Output that is not JSON is for the model. */
  tells?: true;
}

export const EVENTS = {
  SessionStart: { seconds: 600, tells: true },
  UserPromptSubmit: { seconds: 30, guards: true, blocks: true, tells: true },
  PreToolUse: { seconds: 600, guards: true, blocks: true },
  PostToolUse: { seconds: 600, blocks: true },
  PostToolUseFailure: { seconds: 600, blocks: true },
  Stop: { seconds: 600, blocks: true },
  SubagentStop: { seconds: 600, blocks: true },
  PreCompact: { seconds: 600, blocks: true },
  PostCompact: { seconds: 600 },
  Notification: { seconds: 600 },
  SessionEnd: { seconds: 1.5 },
} satisfies Record<string, EventRow>;

export type EventName = keyof typeof EVENTS;
export const rowOf = (event: EventName): EventRow => EVENTS[event];

const HANDLER = z.object({
  command: z.string().check(z.regex(/\S/)),
  args: z.optional(z.array(z.string())),
  timeout: z.optional(z.coerce.number().check(z.positive())),
  if: z.optional(z.string().check(z.refine((rule) => !ruleProblem(rule)))),
  statusMessage: z.optional(z.string()),
  async: z.optional(z.boolean()),
  asyncRewake: z.optional(z.boolean()),
});

export interface Hook extends z.output<typeof HANDLER> {
  event: string;
  matcher: string;
  source: string;
  bundle?: Bundle;
  /** It is written wrongly, so it fails whenever its event comes. */
  broken?: string;
  /** It never runs, and is named instead. */
  unsupported?: string;
}

type Origin = Pick<Hook, "source" | "bundle">;

/** Whether a matcher takes any of the names. It throws for a bad regular expression. */
export function matches(matcher: string, names: readonly string[]): boolean {
  if (/^\s*\*?\s*$/.test(matcher)) return true;
  if (/[^\w\s,|-]/.test(matcher)) return names.some((name) => new RegExp(matcher).test(name));
  const listed = matcher.split(/[|,]/).map((name) => name.trim().toLowerCase());
  return names.some((name) => listed.includes(name.toLowerCase()));
}

type Parsed = Omit<Hook, "event" | keyof Origin>;

function readHandler(handler: unknown, matcher: string): Parsed {
  // Programs that write these files put null where people leave a key out.
  const given = Object.fromEntries(
    Object.entries(isRecord(handler) ? handler : {}).filter(([, value]) => value !== null),
  );
  const { type = "command", command, prompt, url, tool } = given;
  const named = { matcher, command: String(command ?? prompt ?? url ?? tool ?? "") };
  if (word(type) !== "command") return { ...named, unsupported: `the type "${type}" is not supported, only "command"` };
  const parsed = HANDLER.safeParse(given);
  if (parsed.success) return { matcher, ...parsed.data };
  return { ...named, broken: `its "${String(parsed.error.issues[0]?.path[0] ?? "command")}" is missing or not valid` };
}

function readGroup(group: unknown): Parsed[] {
  const { matcher: written, hooks, command = "" } = isRecord(group) ? group : ({} as Values);
  const matcher = written ?? "";
  if (typeof matcher !== "string" || !Array.isArray(hooks)) {
    const broken = 'it must have the form { "matcher": "…", "hooks": [{ "type": "command", "command": "…" }] }';
    return [{ matcher: "", command: String(command), broken }];
  }
  const handlers = hooks.map((handler) => readHandler(handler, matcher));
  try {
    matches(matcher, [""]);
    return handlers;
  } catch {
    const broken = `its matcher ${matcher} is not a valid regular expression`;
    return handlers.map((handler) => ({ ...handler, matcher: "", broken }));
  }
}

function readEvents(events: Values, origin: Origin): Hook[] {
  const known = Object.keys(EVENTS);
  return Object.entries(events).flatMap(([written, groups]) => {
    const event = known.find((name) => foldKey(name) === foldKey(written));
    const hooks = [groups ?? []].flat().flatMap(readGroup);
    if (event) return hooks.map((hook) => ({ ...hook, ...origin, event }));
    const likely = nearest(written, known).find((name) => isLike(written, name));
    const unsupported = `the event ${written} is not supported${likely ? ` (${likely} is)` : ""}`;
    return hooks.map((hook) => ({ ...hook, ...origin, event: written, unsupported }));
  });
}

/** Each event by itself. One that was pasted in a second time would otherwise replace the first, and its guards. */
function eventsIn(text: string): Values[] {
  const pairs = (node?: Node): Node[][] =>
    (node?.type === "object" && node.children?.map((pair) => pair.children ?? [])) || [];
  const errors: ParseError[] = [];
  const tree = parseTree(text, errors, { allowTrailingComma: true });
  if (errors[0]) throw new Error(`line ${text.slice(0, errors[0].offset).split("\n").length} is not valid JSON`);
  return pairs(tree)
    .flatMap(([key, events]) => (foldKey(key?.value) === "hooks" ? pairs(events) : []))
    .map(([key, groups]) => ({ [key?.value]: groups && getNodeValue(groups) }));
}

function readFile(source: string, text: string | Error): Hook[] {
  const whole = { source, matcher: "", command: "" };
  // Nobody was asked to trust a file that cannot be read, so it must not get to block anything.
  if (text instanceof Error) return [{ ...whole, event: "", unsupported: text.message.replace(/\.$/, "") }];
  try {
    const fields = Object.entries(Object(Bun.JSONC.parse(text)));
    const { hooks = {}, disableallhooks } = Object.fromEntries(fields.map(([key, value]) => [foldKey(key), value]));
    if (!isRecord(hooks)) throw new Error('"hooks" must be an object with a list for each event');
    return disableallhooks === true ? [] : eventsIn(text).flatMap((event) => readEvents(event, { source }));
  } catch (error) {
    const broken = `the file cannot be used: ${toFailure(error).message}`;
    return ["UserPromptSubmit", "PreToolUse"].map((event) => ({ ...whole, event, broken }));
  }
}

/** The hooks of the setting, of trusted files by their path, and of bundles. */
export function readHooks(setting: Values, files: [string, string | Error][], bundles: readonly Bundle[]): Hook[] {
  return [
    ...readEvents(setting, { source: "settings" }),
    ...files.flatMap(([path, text]) => readFile(path, text)),
    ...bundles.flatMap((bundle) => readEvents(bundle.hooks, { source: `plugin ${bundle.name}`, bundle })),
  ];
}

export const commandLine = ({ command, args = [] }: Hook): string => [command, ...args].join(" ");

/** "The Stop hook `make test` (settings)". */
export function nameOf(hook: Hook): string {
  const command = hook.command && ` \`${oneLine(commandLine(hook), 80)}\``;
  return `${hook.event ? `The ${hook.event}` : "Any"} hook${command} (${hook.source})`;
}
