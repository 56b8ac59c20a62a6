import { signal } from "@preact/signals";
import { newKey } from "../../../../client/http.ts";
import { PASSING } from "../../../../client/http-wire.ts";
import { toFailure } from "../../../../protocol/errors.ts";
import type { ParamsOf, SubcommandOutcome, WatchedRun } from "../../../../protocol/methods.ts";
import { type Fetched, useFetched } from "../parts/states.tsx";
import { toast } from "../parts/toasts.tsx";
import { host, persist } from "../shell/link.ts";

type Given = Pick<ParamsOf<"subcommand.run">, "cwd" | "project" | "options" | "flags">;
export type Outcome<Data> = SubcommandOutcome & { data: Data };

/** The user has said no, or has cancelled, and needs no telling. */
const WANTED_ENDS = ["interrupted", "refused"];

const changes = signal(0);

/** Has all that is shown read again. */
export function changed(): void {
  changes.value++;
}

/** As `useFetched`, and again after each change. */
export function useCurrent<Value>(read: () => Promise<Value>, inputs: readonly unknown[] = []): Fetched<Value> {
  return useFetched(read, inputs, changes.value);
}

function paramsOf(command: string, words: string[], given: Given): Omit<ParamsOf<"subcommand.run">, "id" | "attended"> {
  const [group = "", verb] = command.split(" ");
  return { group, verb, words, ...given };
}

/** Runs a subcommand, such as "memory add", that asks nothing and is soon over. */
export function run<Data>(command: string, words: string[], given: Given): Promise<Outcome<Data>> {
  const params = { ...paramsOf(command, words, given), id: newKey(), attended: false };
  return host.call("subcommand.run", params) as Promise<Outcome<Data>>;
}

export const dataOf = async <Data>(...call: Parameters<typeof run>): Promise<Data> => (await run<Data>(...call)).data;

/** The long subcommands of every client. The server has them, so they outlast this page. */
export const jobs = signal<WatchedRun[]>([]);

export const isRunning = (title: string): boolean => jobs.value.some((job) => job.title === title && !job.ended);

/** Its title is its id too, so that the server refuses to do the same twice at once. */
export function startJob(title: string, command: string, words: string[], given: Given, attended = true): void {
  const params = { ...paramsOf(command, words, given), id: title, title, attended };
  host.call("subcommand.run", params).catch((error: unknown) => {
    const { code } = toFailure(error);
    // Any other failure is shown with the job.
    if (PASSING.includes(code) && !isRunning(title)) toast(`${title}: Hearth cannot be reached.`, "warning");
  });
}

/** An end that has nothing more to say is told once, and not kept. */
function settle({ id, ended, warnings }: WatchedRun): boolean {
  if (!ended) return false;
  const { error, failed, text } = ended;
  if (error ? !WANTED_ENDS.includes(error.code) : failed || warnings.length > 0) return false;
  if (text) toast(text);
  host.call("subcommand.interrupt", { id }).catch(() => {});
  return true;
}

let watching = false;

/** Goes on for as long as the page does, so that the end of a download is told in any view. */
export async function watchJobs(): Promise<void> {
  if (watching) return;
  watching = true;
  const never = new AbortController().signal;
  const open = (runs: WatchedRun[]): WatchedRun[] => runs.filter(({ ended }) => !ended);
  try {
    for (let after: string | undefined, before: WatchedRun[] = []; ; ) {
      const { version, runs } = await persist(() => host.call("subcommand.watch", { after }), never);
      const isNewlyOver = ({ id, ended }: WatchedRun): boolean =>
        !!ended && !before.some((old) => old.id === id && old.ended);
      const isGone = ({ id }: WatchedRun): boolean => !runs.some((now) => now.id === id);
      if (runs.some(isNewlyOver) || open(before).some(isGone)) changed();
      jobs.value = runs.filter((job) => !settle(job));
      [after, before] = [version, runs];
    }
  } catch {
    // Signed out. The next visit to a section starts again.
    watching = false;
  }
}
