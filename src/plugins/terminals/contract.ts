import * as z from "zod/mini";
import { method } from "../../protocol/methods.ts";

/** A program that is kept alive in tmux. */
export interface Terminal {
  id: string;
  /** At its place. */
  cwd: string;
  /** `ssh:HOST` or `docker:CONTAINER`; absent for this machine. */
  place?: string;
  created: number;
  /** `unreachable`: its place does not answer. `lost`: tmux no longer has it, as after a reboot. */
  life: "alive" | "exited" | "unreachable" | "lost";
  /** 128 and its number for a signal. */
  exitCode?: number;
  /** Why it is unreachable. */
  problem?: string;
  /** The user's own tmux session, which is never ended or started again. */
  adopted?: string;
  columns: number;
  rows: number;
}

/** What a terminal has written from one position on. */
export interface Output {
  base64: string;
  /** The `after` of the next call. */
  next: string;
  /** The reader starts afresh: these bytes draw the scrollback, the screen and its modes, and have no other effect. */
  reset?: Pick<Terminal, "columns" | "rows">;
  /** Nothing more will come. */
  ended?: boolean;
}

export interface Screen {
  /** Without colours, and with wrapped lines joined. Empty once tmux no longer has the terminal. */
  text: string;
  title: string;
  /** The program in the foreground. */
  command: string;
}

export interface Ran {
  code: number;
  stdout: string;
  stderr: string;
}

const terminal = z.string();
const argv = z.array(z.string()).check(z.minLength(1));
const place = z.optional(z.string());
const size = z.int().check(z.gte(2), z.lte(1000));
/** How long a call waits for a change. Without it, it does not wait. */
const seconds = z.optional(z.number().check(z.gte(0), z.lte(60)));

export const terminalMethods = {
  "terminal.start": method<Terminal>()(
    "Run a program in a new terminal, whose id may be given, or again in one that has exited or is lost. `env` is laid over the server's environment, or a login's at another place; null removes a variable. It never passes through a command line.",
    {
      terminal: z.optional(terminal.check(z.regex(/^\w[\w-]{0,63}$/))),
      argv,
      cwd: z.string(),
      env: z.optional(z.record(z.string(), z.nullable(z.string()))),
      /** A caller's own variables. On this machine they go over the server's, and the same ones are left out. */
      inherit: z.optional(z.record(z.string(), z.string())),
      place,
    },
    "local",
  ),
  "terminal.sessions": method<{ session: string; command: string; cwd: string }[]>()(
    "The user's own tmux sessions.",
    {},
  ),
  "terminal.adopt": method<Terminal>()("Take one of those as a terminal.", { session: z.string() }, "local"),
  "terminal.watch": method<{ version: string; terminals: Terminal[] }>()(
    "All terminals, as soon as they differ from the version `after`, or once the time is up.",
    { after: z.optional(z.string()), seconds },
    "read",
  ),
  "terminal.output": method<Output>()(
    "What a terminal has written since `after`, as soon as there is any, or once the time is up.",
    { terminal, after: z.optional(z.string()), seconds },
    "read",
  ),
  "terminal.activity": method<{ version: string }>()(
    "Another version than `after` as soon as a terminal has written, changed its size or ended, and the same once the time is up. It reads nothing.",
    { terminal, after: z.optional(z.string()), seconds },
    "read",
  ),
  "terminal.screen": method<Screen>()(
    "What a terminal shows, under that many lines of `scrollback`.",
    { terminal, scrollback: z.optional(z.int().check(z.nonnegative())) },
    "read",
  ),
  "terminal.type": method<{ mark: number }>()(
    "Give a terminal these bytes. With a `client`, a `seq` at or below its `mark` is not typed again, also after a restart.",
    { terminal, base64: z.string(), client: z.optional(z.string()), seq: z.optional(z.int()) },
  ),
  "terminal.point": method<{ taken: boolean }>()(
    "Give a terminal mouse reports, unless it has not asked for them or a shell is in the foreground.",
    { terminal, base64: z.string() },
  ),
  "terminal.paste": method()(
    "Paste text, in brackets if the program asks for them, and then press the keys, named as in tmux. Escape sequences and control characters are not passed on. The same `key` takes effect once, also after a restart.",
    { terminal, key: z.string(), text: z.string(), press: z.optional(z.array(z.string())) },
  ),
  "terminal.resize": method()("Set a terminal's size. An adopted one keeps its own.", {
    terminal,
    columns: size,
    rows: size,
  }),
  "terminal.attach": method<{ argv: string[]; leave: string }>()(
    "The command that shows a terminal in the user's own, and the keys that `leave` it running.",
    { terminal },
    "local",
  ),
  "terminal.run": method<Ran>()(
    "Run a short command at a place, with no terminal and a login's PATH. It may take 20 s and print 8 MiB.",
    { argv, place },
    "local",
  ),
  "terminal.close": method()("End a terminal and forget it. An adopted one is only let go.", { terminal }, "local"),
};

type TerminalMethods = typeof terminalMethods;

declare module "../../protocol/methods.ts" {
  interface Methods extends TerminalMethods {}
}
