import type { SubcommandRow } from "../../protocol/methods.ts";
import { REMOTE_FLAGS, toggle, value } from "../../sdk/flags.ts";

const name = value("name", "NAME", "what to call it");
const key = value("key", "KEY", "the same key takes effect once, also after a restart");
const timeout = value("timeout", "SECONDS", "give up the wait after this long");
const wait = toggle("wait", "wait for the answer, and print it");
const bounded = toggle("bounded", "give it no right by the flags and variables of hearth serve");

/** The verbs of `hearth fleet`. */
export const ROWS = {
  list: { summary: "the fleet's members; `hearth fleet` alone is a live dashboard" },
  spawn: {
    takes: "[PROMPT]...",
    piped: true,
    summary: "start a member, with the model and permission flags that are given",
    flags: [
      name,
      value("cli", "CLI", "what to run: hearth, which is the default, or one of `fleet clis`"),
      value("place", "PLACE", "run a terminal at ssh:HOST or docker:CONTAINER"),
      value("place-cwd", "DIR", "its folder there"),
      toggle("worktree", "give it a git worktree of its own"),
      ...REMOTE_FLAGS,
      bounded,
      key,
      wait,
      timeout,
    ],
  },
  batch: {
    takes: "FILE",
    piped: "file",
    forUser: true,
    summary: "run the tasks of a JSON Lines file, each as a member; - is standard input",
    flags: [
      ...REMOTE_FLAGS,
      toggle("no-wait", "with --remote, only queue them"),
      value("parallel", "N", "without --remote, how many run at once, each in a worktree; 1 when left out"),
      toggle("retry", "run the tasks that have failed once more"),
      toggle("again", "run all anew, and do not go on with the file's last batch"),
      bounded,
    ],
  },
  send: {
    takes: "NAME TEXT...",
    piped: true,
    summary: "give a member a message; - is standard input",
    flags: [key, wait, timeout],
  },
  wait: {
    takes: "NAME...",
    summary: "wait until each has done what it was sent",
    flags: [
      value("for", "idle|blocked|exit", "the state to wait for"),
      value("text", "LITERAL", "wait until it has said this"),
      timeout,
    ],
  },
  read: {
    takes: "NAME",
    summary: "its last answer, or a terminal's screen",
    flags: [toggle("screen", "the screen, even where there is an answer")],
  },
  interrupt: { takes: "NAME...", summary: "stop what a member is doing" },
  stop: { takes: "NAME...", summary: "end a member" },
  post: {
    takes: "NAME[,NAME] TEXT...",
    piped: true,
    summary: "leave mail for members, or for `user`",
    flags: [
      toggle("wake", "an idle recipient gets it as a turn"),
      value("expires", "SECONDS", "drop it if it is not acknowledged by then"),
      key,
    ],
  },
  inbox: { summary: "your mail, and what members ask of you" },
  ack: { takes: "LETTER...", summary: "remove letters from your inbox" },
  answer: {
    takes: "ASK ANSWER...",
    summary: "answer an ask of the inbox: an option, its number, or text for a question",
    flags: [value("note", "TEXT", "tell a thread why")],
  },
  attach: { forUser: true, takes: "NAME", summary: "sit in a member's terminal, or open its thread" },
  adopt: { takes: "[SESSION]", summary: "make a tmux session of yours a member, or list them", flags: [name] },
  restore: { takes: "[NAME]...", summary: "bring back the members that a reboot ended" },
  clis: { summary: "the programs that can be spawned" },
  skill: {
    takes: "install|remove|print [FOLDER]...",
    summary: "the skill that teaches other agents these commands; with --project, for this project",
  },
} satisfies Record<string, Omit<SubcommandRow, "group">>;

export type VerbName = keyof typeof ROWS;
