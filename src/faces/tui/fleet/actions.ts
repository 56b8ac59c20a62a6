import { stopMeans } from "../../../client/members.ts";
import type { FleetStart } from "../../../client/start.ts";
import { outcomeOf } from "../../../client/subcommand.ts";
import type { Ask, Member } from "../../../plugins/fleet/contract.ts";
import type { Host } from "../../../protocol/methods.ts";
import type { Content } from "../panels/approval.ts";
import type { Panel } from "../panels/panel.ts";
import type { Option } from "../panels/question.ts";
import { textPage, Viewer } from "../panels/viewer.ts";
import type { Display } from "../terminal/display.ts";
import { folder, typedPath } from "../text/format.ts";
import { safeLine, wrapLines } from "../text/rows.ts";
import { style } from "../text/style.ts";
import { SendPanel, type Spawning, SpawnPanel } from "./panels.ts";
import { faintly } from "./preview.ts";
import { attach } from "./sit.ts";

/** What a key can do with the dashboard. */
export interface Board {
  readonly host: Host;
  readonly start: FleetStart;
  readonly display: Display;
  readonly members: readonly Member[];
  attempt(work: unknown): void;
  say(text: string): void;
  copy(text: string): void;
  /** What has happened since the user last looked, in a few words. */
  missed: string | undefined;
  select(member: string): void;
  show(panel: Panel): void;
  close(panel: Panel): void;
  /** Shows a question, which closes once an option has done its work. */
  confirm(content: Content): void;
  answer(ask: Ask): void;
}

/** What is selected on the screen. */
export interface Chosen {
  member?: Member;
  ask?: Ask;
}

interface Action {
  key: string;
  hint: string;
  /** Undefined where the key does nothing. */
  on(chosen: Chosen, board: Board): (() => unknown) | undefined | false;
}

const NO: Option = { label: "No", key: "no", choose() {} };

function stop(board: Board, member: Member): void {
  const { id, name } = member;
  const choose = (): Promise<void> =>
    board.host.call("fleet.stop", { member: id }).then(() => board.say(`Stopped ${name}.`));
  board.confirm({
    title: `Stop ${safeLine(name)}?`,
    preview: [faintly(stopMeans(member))],
    options: [NO, { label: "Yes, stop it", key: "yes", choose }],
  });
}

function restore(board: Board, selected?: Member): void {
  const lost = board.members.filter(({ restorable }) => restorable);
  const bring = (these: Member[]) => async (): Promise<void> => {
    const back = await board.host.call("fleet.restore", { members: these.map(({ id }) => id) });
    board.say(`Restored ${back.map(({ name }) => name).join(", ") || "nothing"}.`);
  };
  const alone = lost.length > 1 && selected?.restorable;
  board.confirm({
    title: "Restore what the reboot ended?",
    preview: [faintly(`Each starts again with its own conversation: ${lost.map(({ name }) => name).join(", ")}`)],
    options: [
      { label: lost.length > 1 ? "Yes, all" : "Yes", key: "yes", choose: bring(lost) },
      ...(alone ? [{ label: `Only ${safeLine(selected.name)}`, choose: bring([selected]) }] : []),
      NO,
    ],
  });
}

async function spawn(board: Board): Promise<void> {
  const { host, start } = board;
  const run = async ({ flags, folder: typed, prompt }: Spawning): Promise<void> => {
    const cwd = typedPath(start.cwd, typed);
    const words = prompt ? [prompt] : [];
    const { data } = await outcomeOf(host, {
      group: "fleet",
      verb: "spawn",
      words,
      cwd,
      flags,
      options: start.options,
    });
    board.select((data as Member).id);
  };
  // The panel opens at once, so that what is typed next is its text and not more keys of the list.
  const panel = new SpawnPanel(board, folder(start.cwd, 500), run);
  board.show(panel);
  panel.offer(await host.call("fleet.clis", {}));
}

function send(board: Board, { id, name }: Member): void {
  const run = (text: string, key: string): Promise<unknown> => board.host.call("fleet.send", { member: id, text, key });
  board.show(new SendPanel(board, name, run));
}

async function recap(board: Board): Promise<void> {
  const { text = "" } = await outcomeOf(board.host, {
    group: "fleet",
    verb: "digest",
    words: [],
    cwd: board.start.cwd,
  });
  board.missed = undefined;
  board.show(new Viewer(board, textPage(style.strong("While you were away"), text, wrapLines)));
}

const sit = (board: Board, member: Member) => (): Promise<unknown> =>
  board.display.lend(() => attach(board.host, member, board.start));

const isAnswerable = (ask?: Ask): ask is Ask => !!ask && (!!ask.question || ask.options.length > 0);
const lives = (member?: Member): member is Member => !!member && member.state !== "exited";

/** The first that applies takes a key, and the hints are made from those that apply. */
export const ACTIONS: Action[] = [
  { key: "Enter", hint: "answers", on: ({ ask }, board) => isAnswerable(ask) && (() => board.answer(ask)) },
  { key: "Enter", hint: "attaches", on: ({ member }, board) => lives(member) && sit(board, member) },
  { key: "a", hint: "attach", on: ({ member }, board) => lives(member) && sit(board, member) },
  { key: "s", hint: "send", on: ({ member }, board) => lives(member) && (() => send(board, member)) },
  {
    key: "i",
    hint: "interrupt",
    on: ({ member }, { host, say }) =>
      lives(member) &&
      (member.state !== "idle" || !!member.terminal) &&
      (() => host.call("fleet.interrupt", { member: member.id }).then(() => say(`Interrupted ${member.name}.`))),
  },
  { key: "x", hint: "stop", on: ({ member }, board) => member && (() => stop(board, member)) },
  {
    key: "r",
    hint: "restore",
    on: ({ member }, board) => board.members.some(({ restorable }) => restorable) && (() => restore(board, member)),
  },
  { key: "n", hint: "new", on: (_, board) => () => spawn(board) },
  { key: "w", hint: "digest", on: (_, board) => () => board.display.typeAhead.during(recap(board)) },
];
