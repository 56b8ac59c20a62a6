import { mkdirSync } from "node:fs";
import * as z from "zod/mini";
import { spell } from "../../policy/shell/patterns.ts";
import { toFailure } from "../../protocol/errors.ts";
import { cleanText, oneLine } from "../../protocol/text.ts";
import { within } from "../../protocol/waiting.ts";
import { isRecord, type Values } from "../../store/settings-file.ts";
import { attempt } from "../../workspace/look.ts";
import { bashArgv, type Place, supervise, waitFor } from "../../workspace/processes.ts";
import { type EventName, type Hook, rowOf } from "./config.ts";

/** As large as a message may be, since a hook can hand back a whole file as `updatedInput`. */
const MOST_BYTES = 16 * 1024 * 1024;

const text = z.nullish(z.string());
const OUTPUT = z.object({
  continue: z.nullish(z.boolean()),
  stopReason: text,
  systemMessage: text,
  decision: z.nullish(z.enum(["block", "approve"])),
  reason: text,
  permissionDecision: z.nullish(z.enum(["allow", "ask", "deny"])),
  permissionDecisionReason: text,
  updatedInput: z.nullish(z.record(z.string(), z.unknown())),
  additionalContext: text,
  updatedToolOutput: z.optional(z.unknown()),
  updatedMCPToolOutput: z.optional(z.unknown()),
  hookSpecificOutput: z.nullish(z.object({})),
  suppressOutput: z.optional(z.unknown()),
});

/** What a hook said, by its exit code or in JSON. */
export interface Answer {
  hook: Hook;
  /** Why it gave no answer. */
  failure?: string;
  decision?: "allow" | "ask" | "deny";
  reason?: string;
  /** For the model. */
  context?: string;
  /** For the user. */
  message?: string;
  /** Why the whole turn should end; it may be empty. */
  stop?: string;
  input?: Record<string, unknown>;
  output?: unknown;
}

interface Ended {
  code: number;
  stdout: string;
  stderr: string;
}

function variablesOf({ bundle }: Hook, cwd: string): Record<string, string> {
  return {
    CLAUDE_PROJECT_DIR: cwd,
    ...(bundle && { CLAUDE_PLUGIN_ROOT: bundle.root, CLAUDE_PLUGIN_DATA: bundle.data }),
  };
}

/** In a command line the shell expands the variables, so that a folder's name is never read as code. */
function argvOf({ command, args }: Hook, variables: Record<string, string>): string[] {
  if (!args) return bashArgv(command);
  return [command, ...args].map((word) => word.replace(/\$\{(CLAUDE_\w+)\}/g, (all, name) => variables[name] ?? all));
}

/** What the hook runs, as a line that sets its variables itself. */
export function shellLineOf(hook: Hook, cwd: string): string {
  const variables = variablesOf(hook, cwd);
  if (hook.args) return spell(argvOf(hook, variables));
  return [...Object.entries(variables).map(([name, value]) => `${name}=${spell([value])}`), hook.command].join("\n");
}

async function execute(hook: Hook, input: string, { cwd, env }: Place, signal: AbortSignal): Promise<Ended> {
  signal.throwIfAborted();
  if (hook.bundle) mkdirSync(hook.bundle.data, { recursive: true, mode: 0o700 });
  const variables = variablesOf(hook, cwd);
  const [stdout, stderr]: [Uint8Array[], Uint8Array[]] = [[], []];
  const flood = new AbortController();
  let bytes = 0;
  const into = (chunks: Uint8Array[]) => (chunk: Uint8Array) => {
    bytes += chunk.length;
    if (bytes <= MOST_BYTES) chunks.push(chunk);
    else flood.abort(new Error("it printed over 16 MiB"));
  };
  const place = { cwd, env: { ...env, ...variables } };
  const running = await supervise(argvOf(hook, variables), place, into(stdout), { input, onError: into(stderr) });
  const seconds = hook.timeout ?? rowOf(hook.event as EventName).seconds;
  const ending = await waitFor(running, seconds * 1000, AbortSignal.any([signal, flood.signal]));
  if (ending.how === "timeout") {
    await within(running.stop(), Number.POSITIVE_INFINITY, signal);
    throw new Error(`it timed out after ${seconds} s`);
  }
  const decode = (chunks: Uint8Array[]): string => new TextDecoder().decode(Buffer.concat(chunks)).trim();
  return { code: ending.code, stdout: decode(stdout), stderr: cleanText(decode(stderr)) };
}

/** The fields of `hookSpecificOutput` count outside it too, where passing over a denial would open a guard. */
function readAnswer(fields: Values): Omit<Answer, "hook"> {
  const { data, error } = OUTPUT.safeParse({ ...fields, ...Object(fields.hookSpecificOutput) });
  if (!data) return { failure: `its ${error.issues[0]?.path.join(".")} has a value that is not supported` };
  const said = data.permissionDecision ?? (data.decision ? "allow" : undefined);
  return {
    decision: data.decision === "block" ? "deny" : said,
    reason: cleanText(data.permissionDecisionReason ?? data.reason ?? ""),
    context: cleanText(data.additionalContext ?? ""),
    message: cleanText(data.systemMessage ?? ""),
    stop: data.continue === false ? cleanText(data.stopReason ?? "") : undefined,
    input: data.updatedInput ?? undefined,
    output: data.updatedToolOutput ?? data.updatedMCPToolOutput ?? undefined,
  };
}

/** What only a hook that means to stop or change something prints. */
const VERDICT =
  /"(?:permissionDecision|updatedInput|updatedToolOutput)"\s*:|"decision"\s*:\s*"block"|"continue"\s*:\s*false/;

/** The answer is the JSON that the output ends with, since a script's commands often print something first. */
function readOutput(stdout: string, tells: boolean): Omit<Answer, "hook"> {
  const starts = [0, stdout.lastIndexOf("\n{"), stdout.lastIndexOf("\n")].filter((at) => at >= 0);
  const [found] = starts.values().flatMap((at) => {
    const value: unknown = attempt(() => JSON.parse(stdout.slice(at)));
    return isRecord(value) ? [{ at, value }] : [];
  });
  const answer = found && Object.keys(found.value).some((key) => key in OUTPUT.shape) ? found : undefined;
  // A denial that is passed over would open a guard.
  if (VERDICT.test(stdout.slice(0, answer?.at)) || (!found && stdout.startsWith("{")))
    return {
      failure: `it printed broken JSON, or an answer that is not on its last lines: ${oneLine(cleanText(stdout))}`,
    };
  return answer ? readAnswer(answer.value) : { context: tells && stdout !== "{}" ? cleanText(stdout) : "" };
}

function interpret(event: EventName, { code, stdout, stderr }: Ended): Omit<Answer, "hook"> {
  const said = readOutput(stdout, !!rowOf(event).tells && code === 0);
  const denied = said.decision === "deny";
  if (code === 2) return { ...said, failure: undefined, decision: "deny", reason: (denied && said.reason) || stderr };
  if (code === 0 || denied || said.stop !== undefined) return said;
  // The cause is at the end of a stack trace as often as at its start.
  const cause = stderr.length > 400 ? `${stderr.slice(0, 200)} … ${stderr.slice(-200)}` : stderr;
  return { failure: `exit code ${code}${cause && `: ${oneLine(cause.toWellFormed(), 410)}`}` };
}

/** Runs one hook on its input. Only an interrupt is thrown. */
export async function runHook(hook: Hook, input: string, place: Place, signal: AbortSignal): Promise<Answer> {
  if (hook.broken) return { hook, failure: hook.broken };
  try {
    return { hook, ...interpret(hook.event as EventName, await execute(hook, input, place, signal)) };
  } catch (error) {
    signal.throwIfAborted();
    return { hook, failure: toFailure(error).message };
  }
}
