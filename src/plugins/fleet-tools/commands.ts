import { badUsage, HearthError, toFailure } from "../../protocol/errors.ts";
import type { Host, SubcommandOutcome } from "../../protocol/methods.ts";
import { passIn } from "../../protocol/pass.ts";
import { count, oneLine } from "../../protocol/text.ts";
import { optionsOf, secondsOf } from "../../sdk/given.ts";
import type { PluginContext, SubcommandContext } from "../../sdk/plugin.ts";
import { answerTo, findAsk } from "./answer.ts";
import { Fleet, type Run, type Waited } from "./fleet.ts";
import type { VerbName } from "./rows.ts";
import { inboxText, listRemark, memberRows, waitedLine } from "./words.ts";

/** How long a spawn looks for the reason why its run stays queued. */
const QUEUEING_MS = 1000;
const STATES = ["idle", "blocked", "exit"] as const;

/** Elsewhere these codes are an API's failures. Here they have the exit codes of a refusal and of bad usage. */
const RECODED: Record<string, string> = {
  forbidden: "refused",
  not_found: "usage",
  no_folder: "usage",
  too_large: "usage",
};

const given = ({ flags }: Run, name: string): string | undefined => flags[name]?.toString();
const keyOf = (run: Run): string => given(run, "key") ?? crypto.randomUUID();

/** The time for `--wait`, checked before anything is sent. */
function patienceOf(run: Run): number | undefined {
  if (!run.flags.wait && run.flags.timeout) throw badUsage("--timeout needs --wait.");
  return secondsOf(run, "timeout");
}

function textOf(words: string[]): string {
  const text = words.join(" ");
  if (!text.trim()) throw badUsage("The text is empty.");
  return text;
}

/** A member that has exited instead will never get there, so unlike a timeout that is a failure. */
function endingOf(waited: Waited[]): Pick<SubcommandOutcome, "failed" | "stopped"> {
  return {
    failed: waited.some(({ met, state, failed }) => (met ? failed : state === "exited")),
    stopped: waited.some(({ met }) => !met),
  };
}

const branchRemark = (branch?: string): string | undefined => branch && `Its work is on the branch ${branch}.`;

/** Why a remote run that has just been spawned does not get going, if that is known soon. */
async function holdUp({ fleet }: Run, key: string): Promise<string | undefined> {
  const end = performance.now() + QUEUEING_MS;
  for (let after: string | undefined; ; ) {
    const seconds = Math.max(0, end - performance.now()) / 1000;
    const { version, results } = await fleet.persist("fleet.results", { prefix: key, after, seconds });
    const { outcome, cause } = results.find((result) => result.key === key) ?? {};
    if (cause || outcome !== "queued" || seconds === 0) return cause;
    after = version;
  }
}

/** What `--wait` adds to a send or a spawn. */
async function answered({ fleet }: Run, member: string, data: object, seconds?: number): Promise<SubcommandOutcome> {
  const [waited] = await fleet.wait({ members: [member], for: "idle", seconds });
  if (waited && !waited.met) return { data: { ...data, ...waited }, remark: waitedLine(waited), ...endingOf([waited]) };
  const read = await fleet.persist("fleet.read", { member });
  const { text, branch } = read;
  if (!waited?.failed) return { data: { ...data, ...waited, ...read }, text, remark: branchRemark(branch) };
  const remark = [waitedLine(waited), branchRemark(branch)].filter(Boolean).join("\n");
  return { data: { ...data, ...waited, branch }, remark, failed: true };
}

/** All names are looked up first, so that a slip in one leaves the others alone. */
async function forEach(
  { fleet }: Run,
  names: string[],
  method: "fleet.interrupt" | "fleet.stop",
  done: string,
): Promise<SubcommandOutcome> {
  const found = await Promise.all(names.map((name) => fleet.find(name)));
  const members = new Map(found.map(({ id, name }) => [id, name]));
  for (const member of members.keys()) await fleet.call(method, { member });
  return { data: { members: [...members.values()] }, text: `${done} ${[...members.values()].join(", ")}.` };
}

const VERBS: Record<VerbName, (words: string[], run: Run) => Promise<SubcommandOutcome>> = {
  async list(_, { fleet }) {
    const members = await fleet.persist("fleet.list", {});
    return { data: members, rows: memberRows(members), text: listRemark(members) };
  },

  async spawn(words, run) {
    const seconds = patienceOf(run);
    const prompt = words.length > 0 ? textOf(words) : undefined;
    const hasWork = !!(prompt ?? run.settings.goal);
    if (run.flags.wait && !hasWork) throw badUsage("--wait needs a prompt or --goal.");
    const key = keyOf(run);
    const [place, there] = [given(run, "place"), given(run, "place-cwd")];
    if (!place !== !there) throw badUsage("--place and --place-cwd go together.");
    const member = await run.fleet.persist("fleet.spawn", {
      name: given(run, "name"),
      cli: given(run, "cli"),
      cwd: there ?? run.cwd,
      place,
      worktree: !!run.flags.worktree,
      bounded: !!run.flags.bounded,
      prompt,
      options: await optionsOf(run.host, run),
      env: run.variables,
      key,
    });
    const isQueued = member.remote && hasWork;
    const why = isQueued ? await holdUp(run, key) : undefined;
    if (run.flags.wait) {
      if (why) run.dialog.warn(why);
      return answered(run, member.id, member, seconds);
    }
    const lead = isQueued ? `Queued ${member.name} for a worker, from` : `Spawned ${member.name} (${member.cli}) in`;
    return { data: { ...member, why }, text: `${lead} ${member.cwd}`, remark: why };
  },

  batch: async (words, run) => (await import("./batch/index.ts")).batch(words, run),

  async send([member = "", ...words], run) {
    const seconds = patienceOf(run);
    const sent = await run.fleet.persist("fleet.send", { member, text: textOf(words), key: keyOf(run) });
    return run.flags.wait ? answered(run, member, sent, seconds) : { data: sent, text: "Sent." };
  },

  async wait(members, run) {
    const typed = given(run, "for")
      ?.toLowerCase()
      .replace(/^exited$/, "exit");
    const state = STATES.find((each) => each === typed);
    if (typed !== undefined && !state) throw badUsage(`--for takes one of ${STATES.join(", ")}.`);
    const text = given(run, "text");
    const waited = await run.fleet.wait({ members, for: state, text, seconds: secondsOf(run, "timeout") });
    const line = (each: Waited): string =>
      each.met && text !== undefined ? `${each.name} has said it.` : waitedLine(each);
    return { data: waited, text: waited.map(line).join("\n"), ...endingOf(waited) };
  },

  async read([member = ""], { fleet, flags }) {
    const read = await fleet.persist("fleet.read", { member, screen: !!flags.screen });
    const remarks = [!read.text && "It has not answered yet.", branchRemark(read.branch)];
    return { data: read, text: read.text, remark: remarks.filter(Boolean).join("\n") || undefined };
  },

  interrupt: (names, run) => forEach(run, names, "fleet.interrupt", "Interrupted"),
  stop: (names, run) => forEach(run, names, "fleet.stop", "Stopped"),

  async post([names = "", ...words], run) {
    const data = await run.fleet.persist("fleet.post", {
      to: names.split(",").map((name) => name.trim()),
      text: textOf(words),
      wake: !!run.flags.wake,
      expiresSeconds: secondsOf(run, "expires"),
      key: keyOf(run),
    });
    return { data, text: "Posted." };
  },

  async inbox(_, { fleet }) {
    const [inbox, members] = await Promise.all([fleet.persist("fleet.inbox", {}), fleet.persist("fleet.list", {})]);
    const hints = [
      inbox.asks.length > 0 && "To answer: hearth fleet answer ASK NUMBER",
      inbox.letters.length > 0 && "To remove a letter: hearth fleet ack LETTER",
    ];
    const text = [inboxText(inbox, members), hints.filter(Boolean).join("\n")].filter(Boolean).join("\n\n");
    return { data: inbox, text: text || "Your inbox is empty." };
  },

  async ack(letters, { fleet }) {
    await fleet.call("fleet.acknowledge", { letters });
    return { data: { letters }, text: `Acknowledged ${count(letters.length, "letter")}.` };
  },

  async answer([id = "", ...words], run) {
    const answer = { note: given(run, "note"), ...answerTo(await findAsk(run.fleet, id), words.join(" ")) };
    await run.fleet.call("fleet.answer", answer);
    return { data: answer, text: `Answered: ${answer.option ?? answer.note}` };
  },

  /** The sitting is the face's. This says where. */
  async attach([name = ""], { fleet }) {
    const member = await fleet.find(name);
    return { data: member, text: `To sit in ${member.name}, run this on a terminal.` };
  },

  async adopt([session], run) {
    if (session === undefined) {
      const sessions = await run.fleet.persist("terminal.sessions", {});
      const rows = sessions.map(({ session, command, cwd }) =>
        [session, command, cwd].map((cell) => oneLine(cell, 200)),
      );
      return { data: sessions, rows, text: rows.length > 0 ? undefined : "You have no tmux session." };
    }
    const member = await run.fleet.call("fleet.adopt", { session, name: given(run, "name") });
    return { data: member, text: `Adopted ${member.name}. Stopping it only lets go of the session.` };
  },

  async restore(names, { fleet }) {
    const members = await fleet.call("fleet.restore", { members: names.length > 0 ? names : undefined });
    const text = `Restored ${members.map(({ name }) => name).join(", ")}.`;
    return { data: members, text: members.length > 0 ? text : "There is nothing to restore." };
  },

  async clis(_, { fleet, variables }) {
    const clis = await fleet.persist("fleet.installed", { env: variables });
    const rows = clis.map(({ name, title, path, tried }) => [
      name,
      title,
      path ?? "not installed",
      tried ? `tried with ${tried}` : name === "hearth" ? "" : "not tried with the real program",
    ]);
    return { data: clis, rows };
  },

  skill: async (words, run) => (await import("./skill.ts")).skill(words, run),
};

export function runVerb(
  verb: VerbName,
  words: string[],
  context: SubcommandContext,
  { host, paths, storage, env }: PluginContext,
): Promise<SubcommandOutcome> {
  const { dialog } = context;
  const fleet = new Fleet(host, dialog.signal, passIn(context.env), (text) => dialog.warn(text));
  const own = Object.entries(env).filter(([name, value]) => value !== undefined && !name.startsWith("HEARTH_"));
  const variables = Object.fromEntries(own) as Run["variables"];
  return VERBS[verb](words, { ...context, host, paths, storage, fleet, variables }).catch((error: unknown) => {
    const { code, message } = toFailure(error);
    throw RECODED[code] ? new HearthError(RECODED[code], message) : error;
  });
}

/** For `/fleet`. */
export async function listing(host: Host, signal: AbortSignal): Promise<string> {
  const members = await new Fleet(host, signal).persist("fleet.list", {});
  const lines = memberRows(members).map((cells) => cells.filter(Boolean).join(" · "));
  return [...lines, listRemark(members)].filter(Boolean).join("\n");
}
