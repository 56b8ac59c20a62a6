import type { CommandOutcome } from "../../../../protocol/methods.ts";
import { printable } from "../../../../protocol/text.ts";
import { Diff } from "../content/diff.tsx";
import { Markdown } from "../content/markdown.tsx";
import { Dialog, showDialog } from "../parts/dialog.tsx";
import { attempt, toast } from "../parts/toasts.tsx";
import { pick } from "./choosing.tsx";
import { draftOf } from "./draft.ts";
import { FormDialog } from "./form.tsx";
import { post } from "./outbox.ts";

/** A longer text opens in a dialog. */
const TOAST = { lines: 1, chars: 160 };
const TITLE_CHARS = 30;

interface Origin {
  thread: string;
  name: string;
  /** Runs a command of the host's, and shows nothing. */
  call(line: string): Promise<CommandOutcome>;
  run(line: string): Promise<void>;
}

async function choose({ text = "", choices = [] }: CommandOutcome, { name, run }: Origin): Promise<void> {
  const short = text.length <= TITLE_CHARS;
  const rows = choices.map(({ command, ...row }) => ({ ...row, value: command }));
  const chosen = await pick((short && text) || `/${name}`, rows, short ? undefined : text);
  if (chosen) await run(chosen);
}

/** Shows what one of the host's commands gave back. */
export async function present(outcome: CommandOutcome, origin: Origin): Promise<void> {
  const { text = "", markdown, diff, choices, form, draft, cancel, send } = outcome;
  const { thread, name, call } = origin;
  const composing = draftOf({ thread });
  if (draft) composing.restore({ text: draft });
  if (cancel) composing.set({ offer: { draft, cancel } });
  if (form) showDialog((close) => <FormDialog first={form} call={call} close={close} />);
  else if (choices?.length) attempt(choose(outcome, origin));
  else if (diff || markdown || text.length > TOAST.chars || text.split("\n").length > TOAST.lines)
    showDialog((close) => (
      <Dialog title={`/${name}`} wide={!!diff || /^.{70}/m.test(text)} onClose={close}>
        {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls by keyboard */}
        <div class="outcome stack" tabIndex={0}>
          {text && <p class={/\S {2,}\S/.test(text) ? "dialog-text mono" : "dialog-text"}>{printable(text)}</p>}
          {diff && <Diff diff={diff} />}
          {markdown && <Markdown text={markdown} />}
        </div>
      </Dialog>
    ));
  else if (text) toast(printable(text));
  if (send) await post({ thread }, { text: send, delivery: "queue" });
}
