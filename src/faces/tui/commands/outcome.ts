import type { CommandOutcome } from "../../../protocol/methods.ts";
import { FormPanel } from "../panels/form.ts";
import { pick } from "../panels/picker.ts";
import { partsPage, textPage, Viewer } from "../panels/viewer.ts";
import { diffParts } from "../text/diff.ts";
import { MarkdownStream } from "../text/markdown.ts";
import { GAP, type Part, part, safe, safeLine, wrapLines } from "../text/rows.ts";
import { style, unstyled } from "../text/style.ts";
import type { Ui } from "../ui.ts";

/** A longer text opens in the viewer. */
const TOAST = { lines: 4, chars: 400 };
const TITLE_CHARS = 30;

const prose = (text: string): Part => part((width) => wrapLines(safe(text), width));

async function choose(ui: Ui, name: string, { text = "", choices = [] }: CommandOutcome): Promise<void> {
  const short = text.length <= TITLE_CHARS;
  const chosen = await pick(ui, {
    title: safeLine((short && text) || `/${name}`),
    intro: short ? undefined : prose(text),
    choices: choices.map(({ label, detail, command = "" }) => ({
      label: safeLine(label),
      detail: detail && safeLine(detail),
      value: command,
    })),
  });
  if (chosen) await ui.runOffered(chosen);
}

/** Shows what one of the host's commands gave back. */
export async function present(ui: Ui, name: string, outcome: CommandOutcome): Promise<void> {
  const { text, markdown, diff, choices, form, draft, cancel, send } = outcome;
  const title = style.strong(safeLine(`/${name}`));
  const intro = text ? [prose(text), GAP] : [];
  if (draft) ui.composer.restore(draft);
  if (draft || cancel) ui.session.offer = { draft, cancel };
  if (form) ui.show(new FormPanel(ui, form));
  else if (choices?.length) ui.attempt(choose(ui, name, outcome));
  else if (diff) ui.show(new Viewer(ui, partsPage(title, intro.concat(diffParts(diff)), diff)));
  else if (markdown)
    ui.show(
      new Viewer(ui, partsPage(title, intro.concat(MarkdownStream.of(markdown, unstyled, 0)), markdown), "float"),
    );
  else if (text && text.length <= TOAST.chars && text.split("\n").length <= TOAST.lines) ui.toast("info", text);
  else if (text) ui.show(new Viewer(ui, textPage(title, text, wrapLines), "float"));
  if (send) await ui.send(send);
}
