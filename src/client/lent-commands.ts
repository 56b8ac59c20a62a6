// Where slash commands run while this machine lends its tools.
import { badUsage } from "../protocol/errors.ts";
import type { CommandOutcome, Host, ParamsOf } from "../protocol/methods.ts";

/** They are about the files, the jobs and the rules, which are this machine's. */
export const OWN_COMMANDS = ["undo", "redo", "diff", "jobs", "permissions", "hooks", "lent"];

const REFUSED = new Map([
  ["goal", "A goal cannot tell what has changed in a client's files."],
  ["worktrees", "A thread whose tools run on a client has no worktrees."],
]);

/** A server may offer its own commands as choices, but none that would run here. */
function withoutOwn(outcome: CommandOutcome): CommandOutcome {
  const own = new RegExp(`^\\W*(?:${OWN_COMMANDS.join("|")})(?:\\s|$)`, "i");
  const keep = (key: string, value: unknown): unknown =>
    (key === "command" || key === "reload") && own.test(String(value)) ? "" : value;
  return JSON.parse(JSON.stringify(outcome), keep);
}

/** The files go back here and the conversation on the server, so `/undo` and its like take one of them at a time. */
export async function runWhileLending(
  { server, local }: { server: Pick<Host, "call">; local: Host },
  own: string,
  { thread, name, text }: ParamsOf<"command.run">,
): Promise<CommandOutcome> {
  const here = (words: string): Promise<CommandOutcome> =>
    local.call("command.run", { thread: own, name, text: words });
  const there = async (words: string): Promise<CommandOutcome> =>
    withoutOwn(await server.call("command.run", { thread, name, text: words }));
  const [part, rest] = [
    /\b(?:files|conversation|both)\b/i.exec(text)?.[0].toLowerCase(),
    text.replace(/\b(?:files|conversation)\b/i, ""),
  ];
  const refusal = REFUSED.get(name);
  if (refusal) throw badUsage(refusal);
  if (/^(?:undo|redo|rewind)$/.test(name)) {
    if (part === "both" || (name === "rewind" && part === "files")) {
      const how = "/undo takes back the files, a turn at a time; /undo conversation and /rewind the conversation.";
      throw badUsage(`The files are here and the conversation is on the server. ${how}`);
    }
    if (part !== "conversation" && name !== "rewind") return here(`files ${rest}`);
    const outcome = await there(name === "redo" ? rest : `${rest} conversation`);
    return { ...outcome, text: outcome.text?.replace("/redo takes", "/redo conversation takes") };
  }
  if (name === "diff" && text) throw badUsage("With --client-tools, /diff shows the last change only.");
  return OWN_COMMANDS.includes(name) ? here(text) : there(text);
}
