import { namesJsonl, writeExport } from "../../../client/export-file.ts";
import { toJsonl, toMarkdown } from "../../../protocol/export.ts";
import { count } from "../../../protocol/text.ts";
import { pick } from "../panels/picker.ts";
import { typedPath } from "../text/format.ts";
import { safeLine } from "../text/rows.ts";
import type { Ui } from "../ui.ts";

const FENCED = /^( *)(`{3,}|~{3,})[^`\n]*\n(.*?)(?:\n *\2[`~]* *$|(?!.))/gms;

/** As they were written: a Markdown parser would turn a Makefile's tabs into spaces. */
function codeBlocks(markdown: string): string[] {
  return Array.from(markdown.matchAll(FENCED), ([, indent = "", , code = ""]) =>
    code.replace(new RegExp(`^ {0,${indent.length}}`, "gm"), ""),
  );
}

export async function copy(ui: Ui): Promise<void> {
  const last = ui.session.view.items.findLast((item) => item.kind === "assistant" && item.data.text.trim());
  if (last?.kind !== "assistant") return ui.toast("info", "There is no answer to copy yet.");
  const answer = last.data.text.trim();
  const choices = [answer, ...codeBlocks(answer)].map((value, index) => ({
    label: index ? safeLine(value) : "The whole answer",
    detail: count(value.split("\n").length, "line"),
    value,
  }));
  const chosen = choices.length > 1 ? await pick(ui, { title: "Copy", choices, verb: "copies" }) : answer;
  if (chosen) ui.copy(chosen);
}

export async function exportThread(ui: Ui, name: string): Promise<void> {
  const { host, thread, folder } = ui.session;
  const given = name.replace(/^(["'])(.*)\1$/, "$2") || `hearth-${thread}.md`;
  const whole = await host.call("thread.read", { thread });
  writeExport(typedPath(folder, given), namesJsonl(given) ? toJsonl(whole) : toMarkdown(whole), given);
  ui.toast("info", `Saved as ${given}.`);
}
