import { writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { badUsage } from "../../../protocol/errors.ts";
import { toJsonl, toMarkdown } from "../../../protocol/export.ts";
import { count } from "../../../protocol/text.ts";
import { pick } from "../panels/picker.ts";
import { safeLine } from "../text/rows.ts";
import type { Ui } from "../ui.ts";

const FENCED = /^( *)(`{3,}|~{3,})[^`\n]*\n(.*?)(?:\n *\2[`~]* *$|(?!.))/gms;
const OBSTACLES: Record<string, string> = {
  EEXIST: "it exists already. Give another name",
  ENOENT: "its folder does not exist",
  EACCES: "you may not write there",
};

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
  const text = /\.jsonl$/i.test(given) ? toJsonl(whole) : toMarkdown(whole);
  try {
    writeFileSync(resolve(folder, given.replace(/^~(?=\/)/, homedir)), text, { flag: "wx", mode: 0o600 });
  } catch (error) {
    const obstacle = OBSTACLES[(error as { code?: string }).code ?? ""];
    throw obstacle ? badUsage(`${given} was not written: ${obstacle}.`) : error;
  }
  ui.toast("info", `Saved as ${given}.`);
}
