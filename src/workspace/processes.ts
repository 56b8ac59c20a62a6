import { closeSync, existsSync } from "node:fs";
import { HearthError } from "../protocol/errors.ts";
import { within } from "../protocol/waiting.ts";
import { ProcessTree } from "./processes-tree.ts";
import { guard, MARK, sendLine, startWatchdog } from "./watchdog.ts";

/** Where a command runs; a thread is one. */
export interface Place {
  cwd: string;
  env: Readonly<Record<string, string | undefined>>;
}

export interface Supervised {
  /** The exit code of the first process; 128 plus the number of a signal that ended it. */
  exited: Promise<number>;
  /** Every process of the tree has ended, and all output has been delivered. */
  gone: Promise<void>;
  /** Ends the whole tree. */
  stop(): Promise<void>;
  /** How long it has waited for a person so far. That time does not count towards a timeout. */
  heldMs?(): number;
}

/** For a program that is asked something: it gets `input`, and its standard error is kept apart from its answer. */
export interface Filter {
  input: string;
  onError(chunk: Uint8Array): void;
}

export type Ending =
  /** With `survivors`, processes that the command started are still running. */
  { how: "exited"; code: number; survivors: boolean } | { how: "timeout" };

const NON_INTERACTIVE = {
  TERM: "dumb",
  NO_COLOR: "1",
  PAGER: "cat",
  GIT_PAGER: "cat",
  GH_PAGER: "cat",
  MANPAGER: "cat",
  EDITOR: "false",
  VISUAL: "false",
  // Accepts the message that git proposes, so that a merge or a rebase can go on.
  GIT_EDITOR: "true",
  GIT_SEQUENCE_EDITOR: "true",
  GIT_TERMINAL_PROMPT: "0",
  GCM_INTERACTIVE: "never",
  SSH_ASKPASS_REQUIRE: "never",
  SUDO_ASKPASS: "/usr/bin/false",
  // gpg-agent would draw its prompt on the terminal named here.
  GPG_TTY: undefined,
  DEBIAN_FRONTEND: "noninteractive",
  PIP_NO_INPUT: "1",
  PYTHONUNBUFFERED: "1",
};

/** Waits for a line that is sent once the watchdog knows the group. If Hearth dies first, nothing runs. */
const LAUNCHER = 'read -r _ && exec "$@" </dev/null';
/** The rest of the input is the program's, through a real pipe: on Linux `/dev/stdin` cannot be opened on a socket. */
const FILTER_LAUNCHER = 'read -r _ && cat 2>/dev/null | "$@"';
const DRAIN_MS = 100;

let pipeCall: ((ends: Int32Array) => number) | undefined;
let started = 0;

/** Bun's own "pipes" are sockets, and on Linux `echo >/dev/stderr` fails on a socket. */
async function openPipe(): Promise<{ read: number; write: number }> {
  const { dlopen } = await import("bun:ffi");
  const library = process.platform === "darwin" ? "/usr/lib/libSystem.B.dylib" : "libc.so.6";
  pipeCall ??= dlopen(library, { pipe: { args: ["ptr"], returns: "int" } }).symbols.pipe;
  const ends = new Int32Array(2);
  if (pipeCall(ends) !== 0) throw new HearthError("spawn", "The command cannot start: too many files are open.");
  const [read = 0, write = 0] = ends;
  return { read, write };
}

function explainSpawnError(error: unknown, cwd: string): unknown {
  const { code } = error as { code?: string };
  if (code === "E2BIG") return new HearthError("spawn", "The command is too long. Write it to a file and run that.");
  if (code === "ERR_INVALID_ARG_VALUE") return new HearthError("spawn", "A command cannot hold a NUL character.");
  return existsSync(cwd) ? error : new HearthError("spawn", `The folder ${cwd} no longer exists.`);
}

/** Starts a program in a session of its own with no terminal. Unless a filter, it has no input and one output pipe. */
export async function supervise(
  argv: readonly string[],
  { cwd, env }: Place,
  onOutput: (chunk: Uint8Array) => void,
  filter?: Filter,
): Promise<Supervised> {
  startWatchdog();
  const output = { ...(await openPipe()), listener: onOutput };
  const errors = filter && { ...(await openPipe()), listener: filter.onError };
  const pipes = errors ? [output, errors] : [output];
  const number = String(++started);
  let child: Bun.Subprocess<"pipe">;
  try {
    child = Bun.spawn(["/bin/sh", "-c", filter ? FILTER_LAUNCHER : LAUNCHER, "hearth", ...argv], {
      cwd,
      env: { ...env, ...NON_INTERACTIVE, PWD: cwd, [MARK]: number },
      stdio: ["pipe", output.write, (errors ?? output).write],
      detached: true,
    });
  } catch (error) {
    for (const { read } of pipes) closeSync(read);
    throw explainSpawnError(error, cwd);
  } finally {
    for (const { write } of pipes) closeSync(write);
  }
  const tree = new ProcessTree(child.pid, `${MARK}=${number}`);
  sendLine(child, `\n${filter?.input ?? ""}`);
  if (filter) Promise.try(() => child.stdin.end()).catch(() => {});

  // Read for as long as anything holds a pipe, so that a survivor neither blocks nor gets SIGPIPE.
  const readers = pipes.map((pipe) => ({ ...pipe, reader: Bun.file(pipe.read).stream().getReader() }));
  let open = readers.length;
  const drained = Promise.all(
    readers.map(async ({ read, reader, listener }) => {
      for (let next = await reader.read(); !next.done; next = await reader.read()) listener(next.value);
      open--;
      closeSync(read);
    }),
  );

  const gone = Promise.withResolvers<void>();
  let stopping: Promise<void> | undefined;
  void child.exited.then(async () => {
    await within(drained, DRAIN_MS / 4);
    for (let pause = 10; !stopping; pause = Math.min(pause * 2, 500)) {
      if (!tree.alive() && !open) return gone.resolve();
      await new Promise((wake) => setTimeout(wake, pause).unref());
    }
  });
  const stop = async (): Promise<void> => {
    await tree.end();
    if (!(await within(drained, DRAIN_MS))) await Promise.all(readers.map(({ reader }) => reader.cancel()));
    gone.resolve();
  };
  void gone.promise.then(() => {
    stopping ??= gone.promise;
    guard(tree, new Set());
  });
  return { exited: child.exited, gone: gone.promise, stop: () => (stopping ??= stop()) };
}

/** Waits for the first process's exit and a short drain. An abort ends the tree and throws at once. */
export async function waitFor(running: Supervised, ms: number, signal: AbortSignal): Promise<Ending> {
  try {
    const start = performance.now();
    for (let left = ms; !(await within(running.exited, left, signal)); left = Math.max(left, DRAIN_MS)) {
      const held = running.heldMs?.() ?? 0;
      left = ms + held - (performance.now() - start);
      if (!held || left <= 0) return { how: "timeout" };
    }
    return { how: "exited", code: await running.exited, survivors: !(await within(running.gone, DRAIN_MS, signal)) };
  } catch (error) {
    void running.stop();
    throw error;
  }
}

export function bashArgv(command: string): string[] {
  return ["bash", "-c", "--", command];
}
