import type { ComponentChildren, JSX } from "preact";
import { useEffect } from "preact/hooks";
import { percent } from "../../../../protocol/amounts.ts";
import type { Choice } from "../../../../protocol/entries.ts";
import type { WatchedRun } from "../../../../protocol/methods.ts";
import { printable, size } from "../../../../protocol/text.ts";
import { Dialog } from "../parts/dialog.tsx";
import { attempt } from "../parts/toasts.tsx";
import { host } from "../shell/link.ts";
import { jobs, watchJobs } from "./run.ts";

/** Web addresses become links, such as that of a login. */
const linked = (text: string): ComponentChildren =>
  printable(text)
    .split(/(https?:\/\/[^\s<]+)/)
    .map((part, at) =>
      at % 2 ? (
        <a key={at} href={part} target="_blank" rel="noreferrer noopener">
          {part.replace(/\?.*/, "")}
        </a>
      ) : (
        part
      ),
    );

function Asking({ id, choice }: { id: string; choice: Choice }): JSX.Element {
  const answer = (option?: string): unknown => attempt(host.call("subcommand.answer", { id, option }));
  return (
    <Dialog title={choice.title} onClose={() => answer()}>
      {/* It takes the focus, so that a key that was meant for the page agrees to nothing. */}
      <p class="dialog-text" tabIndex={-1} autofocus>
        {printable(choice.text)}
      </p>
      <div class="manage-options">
        {choice.options.map((option) => (
          <button key={option} type="button" class="button" onClick={() => answer(option)}>
            {printable(option)}
          </button>
        ))}
      </div>
    </Dialog>
  );
}

function Job({ job: { id, title, progress, warnings, ended } }: { job: WatchedRun }): JSX.Element {
  const { label, done = 0, total } = progress ?? {};
  const said = ended ? (ended.error?.message ?? ended.text) : label;
  return (
    <li class="manage-job">
      <div class="row">
        {!ended && !total && <span class="spinner" />}
        <strong class="grow">{printable(title)}</strong>
        <button
          type="button"
          class="button quiet"
          aria-label={`${ended ? "Dismiss" : "Cancel"}: ${title}`}
          onClick={() => attempt(host.call("subcommand.interrupt", { id }))}
        >
          {ended ? "Dismiss" : "Cancel"}
        </button>
      </div>
      {!!total && <progress aria-label={title} value={done} max={total} />}
      <p class="row wrap small faint">
        <span role="status" class={ended?.error || ended?.failed ? "grow problem" : "grow"}>
          {printable(said ?? "")}
        </span>
        {!!total && <span>{`${size(done)} of ${size(total)} · ${percent(done, total)}`}</span>}
      </p>
      {warnings.map((text) => (
        <p key={text} class="small">
          {linked(text)}
        </p>
      ))}
    </li>
  );
}

/** Apart from `Jobs`, which a phone may hide: a hidden dialog would still block the page. */
export function JobChoice(): JSX.Element | null {
  useEffect(() => void watchJobs(), []);
  const { id, choice } = jobs.value.find((job) => job.choice) ?? {};
  return id && choice ? <Asking key={id + choice.text} id={id} choice={choice} /> : null;
}

export function Jobs(): JSX.Element | null {
  if (jobs.value.length === 0) return null;
  return (
    <section class="manage-jobs" aria-label="In progress">
      <ul class="column">
        {jobs.value.map((job) => (
          <Job key={job.id} job={job} />
        ))}
      </ul>
    </section>
  );
}
