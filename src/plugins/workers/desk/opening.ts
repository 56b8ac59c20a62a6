import { type Entry, latest, type Mode } from "../../../protocol/entries.ts";
import { badUsage, HearthError } from "../../../protocol/errors.ts";
import type { Opened, ParamsOf } from "../../../protocol/methods.ts";
import { unresolved } from "../../../protocol/unresolved.ts";
import { newThread } from "../../../store/new-thread.ts";
import type { Values } from "../../../store/settings-file.ts";
import { realFolder } from "../../../workspace/real-folder.ts";
import { type Source, sourceOf } from "../git/source.ts";
import { only, travelling } from "../travelling.ts";
import { ownSettings } from "./own-settings.ts";
import type { RemoteRun } from "./remote-run.ts";
import { type Need, placedKey } from "./run.ts";
import type { Runs } from "./runs.ts";

type Opening = ParamsOf<"thread.open">;

/** They name files and engines of this machine, so a run that was given one would silently go without. */
const LEFT_BEHIND = {
  mcpConfig: "--mcp-config",
  systemPromptFile: "--system-prompt-file",
  clientTools: "--client-tools",
  baseUrl: "--base-url",
  backend: "--backend",
};

/** What the user's flags and settings ask of a run. */
interface Wishes {
  need: Need;
  options: Values;
  mode?: Mode;
}

async function wishes({ context }: Runs, cwd: string, given: Values): Promise<Wishes> {
  const values = await context.host.call("settings.list", { cwd, options: given });
  const valuesOf = (wanted: string): unknown[] => values.filter(({ key }) => key === wanted).map(({ value }) => value);
  if (valuesOf("localOnly").includes(true))
    throw new HearthError("local_only", "Local-only is set, and a worker may be another machine.");
  const labels = [...new Set((valuesOf("label").flat() as string[]).map((label) => label.toLowerCase()))].sort();
  const need = { model: valuesOf("model").at(-1) as string | undefined, labels };
  return { need, options: travelling(values), mode: valuesOf("mode").at(-1) as Mode | undefined };
}

/** What a new run would be made of. It throws if none can be queued. */
export async function planRun(
  runs: Runs,
  folder: string,
  given: Values,
): Promise<Wishes & { cwd: string; source: Source; uncommitted: boolean }> {
  const { context, threads, dispatch } = runs;
  const [, flag] = Object.entries(LEFT_BEHIND).find(([key]) => given[key]) ?? [];
  if (flag) throw badUsage(`${flag} does not go to a worker. Give it to \`hearth worker\` instead.`);
  const cwd = realFolder(folder);
  const wished = await wishes(runs, cwd, threads.options(given, true));
  await dispatch.queue();
  const { uncommitted, ...source } = await sourceOf(cwd, context.paths.home, context.env);
  return { ...wished, cwd, source, uncommitted };
}

async function create(runs: Runs, opening: Opening): Promise<RemoteRun> {
  const { context, threads } = runs;
  const { options: given = {}, attended, title = "" } = opening;
  if (opening.parent || opening.spawners?.length) throw new HearthError("refused", "Only the user queues remote runs.");
  const { cwd, need, options, mode, source, uncommitted } = await planRun(runs, opening.cwd, given);
  const info = newThread(cwd, title);
  const run = runs.adopt({
    thread: info.id,
    source,
    need,
    options,
    attended,
    open: false,
    round: 0,
    attempts: 0,
    checkpoint: { seq: 0 },
  });
  // Before the thread, which no Hearth must ever find without its place.
  await run.save({});
  await context.storage.update(placedKey(info.id), () => info.id);
  await threads.store.createThread(info);
  if (mode) await run.setMode(mode);
  const text = `The run starts from the commit ${source.base.slice(0, 10)}, without the changes that are not committed.`;
  if (uncommitted) await run.append([{ kind: "notice", data: { level: "warning", text } }]);
  return run;
}

const modeOf = (landmarks: readonly Entry[]): Mode => latest(landmarks, "mode")?.mode ?? "build";

/** A thread that is opened again has the rights that it is given now, from its next attempt on. */
async function reopen(runs: Runs, run: RemoteRun, { options: given, attended, join }: Opening): Promise<void> {
  if (!given) return;
  const { record } = run;
  const { store } = runs.threads;
  const { cwd } = await store.findThread(record.thread);
  const { need, options, mode } = await wishes(runs, cwd, runs.threads.options(given, false));
  if (record.open) {
    const present: Values = { ...record.options, ...record.chosen, mode: modeOf(await store.landmarks(record.thread)) };
    const other = Object.entries({ ...options, mode }).find(
      ([key, value]) => key in given && !Bun.deepEquals(value, present[key]),
    );
    if (other) throw new HearthError("busy", `Thread ${record.thread} is at work with another ${other[0]} setting.`);
  } else if (!join) {
    await run.save({
      attended,
      options,
      chosen: only(record.chosen ?? {}, (key) => !(key in given)),
      ...(given.model ? { model: need.model } : {}),
      ...(given.label ? { need: { ...record.need, labels: need.labels } } : {}),
    });
    if (mode) await run.setMode(mode);
  }
}

/** `thread.open`, which starts nothing on a worker. */
export async function open(runs: Runs, opening: Opening): Promise<Opened> {
  const { store } = runs.threads;
  const run = (opening.thread && (await runs.of(opening.thread))) || (await create(runs, opening));
  const info = await store.findThread(opening.thread ?? run.record.thread);
  if (opening.move && realFolder(opening.cwd) !== info.cwd) throw badUsage("A remote thread keeps its repository.");
  await run.inOrder(async () => {
    if (opening.thread === run.record.thread) await reopen(runs, run, opening);
    // It puts the server on record as the holder.
    await run.hold();
    await runs.putDown(run);
  });
  const { options, chosen, open: atWork, asked } = run.record;
  const settings = await ownSettings(runs.context);
  const landmarks = await store.landmarks(info.id);
  const doubts = !asked && landmarks.some(({ kind }) => kind === "result");
  return {
    info,
    mode: modeOf(landmarks),
    settings: { ...settings, ...options, ...chosen, remote: true },
    untrusted: [],
    unresolved: doubts ? unresolved(await run.branch(info.id)) : [],
    joined: atWork || undefined,
  };
}
