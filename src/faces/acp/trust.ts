import { relative } from "node:path";
import { type Option, spelledOut } from "../../client/offer.ts";
import { fenced } from "../../protocol/export.ts";
import type { ProjectFile } from "../../protocol/methods.ts";
import { textContent } from "./content.ts";
import { type Desk, pick } from "./questions.ts";

const WARNING = "This file can run programs and send your code elsewhere. You are asked again when it changes.";

const YES: Option = { label: "Yes, use these settings", decision: "always" };
const NO: Option = { label: "No, go on without them", decision: "no", declines: true };

/** Shows one of a project's own files, and trusts exactly that text if the user says so. Undefined: they did not say. */
export async function askTrust(desk: Desk, shown: ProjectFile, signal: AbortSignal): Promise<boolean | undefined> {
  const { host, info, send } = desk;
  const card = {
    toolCallId: crypto.randomUUID(),
    title: `Trust this project's ${relative(info.cwd, shown.file)}?`,
    content: [textContent(`${WARNING}\n\n${fenced(spelledOut(shown.text.replace(/^\ufeff/, "")))}`)],
    locations: [{ path: shown.file }],
  };
  send({ sessionUpdate: "tool_call", status: "pending", ...card });
  const picked = await pick(desk, card, [NO, YES], signal);
  send({
    sessionUpdate: "tool_call_update",
    toolCallId: card.toolCallId,
    status: picked === YES ? "completed" : "failed",
  });
  if (picked === "cancelled" || picked === "gone" || signal.aborted) return undefined;
  if (picked === YES) await host.call("project.trust", { cwd: info.cwd, shown });
  return picked === YES;
}
