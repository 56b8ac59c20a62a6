import type { Subprocess } from "bun";
import { spell } from "../../policy/shell/patterns.ts";
import { badUsage, HearthError } from "../../protocol/errors.ts";
import { oneLine } from "../../protocol/text.ts";
import { within } from "../../protocol/waiting.ts";
import type { Env } from "../../store/paths.ts";
import { sendLine } from "../../workspace/watchdog.ts";
import type { Ran } from "./contract.ts";

/** A kind of place: how the user's own program runs a command there. */
interface PlaceRow {
  kind: string;
  takes: string;
  /** What a name may be. None starts with a dash. */
  name: RegExp;
  argv(name: string, command: string[], tty: boolean): string[];
}

const SSH_OPTIONS = [
  "BatchMode=yes",
  "ConnectTimeout=10",
  "ServerAliveInterval=5",
  "ServerAliveCountMax=3",
  "EscapeChar=none",
  "RemoteCommand=none",
  "ClearAllForwardings=yes",
  "LogLevel=ERROR",
].flatMap((option) => ["-o", option]);

/** Docker would hold back Ctrl+P, and has no way to turn its detach keys off. */
const DOCKER_TTY = ["-t", "-e", "TERM", "--detach-keys", "ctrl-^,ctrl-^,ctrl-^,ctrl-^"];

const ROWS: PlaceRow[] = [
  {
    kind: "ssh",
    takes: "HOST",
    name: /^\w[\w.@:-]*$/,
    argv: (host, command, tty) => ["ssh", tty ? "-tt" : "-T", ...SSH_OPTIONS, "--", host, spell(command)],
  },
  {
    kind: "docker",
    takes: "CONTAINER",
    name: /^\w[\w.-]*$/,
    argv: (container, command, tty) => [
      "docker",
      "exec",
      "-i",
      ...(tty ? DOCKER_TTY : []),
      "--",
      container,
      ...command,
    ],
  },
];

/** How long a place may take to answer, or a command to run there. */
export const PATIENCE_MS = 20_000;
const MOST_OUTPUT_BYTES = 8 * 2 ** 20;
/** Ends what a login's profile prints. */
const STARTED = "%hearth started\n";

export const quoted = (...words: string[]): string => spell(words);

/** The script under a login shell, in words that hold nothing which sh, fish and csh would quote differently. */
function underLogin(script: string): string[] {
  const login = `export _hearth_script=${quoted(`unset _hearth_script\n${script}`)}
case $SHELL in */bash | */zsh | */fish | */ksh) set -- "$SHELL" ;; *) set -- /bin/sh ;; esac
exec "$1" -l -c 'exec /bin/sh -c "$_hearth_script"'`;
  const octal = Buffer.from(login)
    .toString("latin1")
    .replace(/[^\w /=.]/g, (byte) => `\\${byte.charCodeAt(0).toString(8).padStart(3, "0")}`);
  return ["/bin/sh", "-c", `eval "$(printf "${octal}")"`];
}

export type Child = Subprocess<"pipe", "pipe", "pipe">;

/** This machine, or one that is reached from it. Shell scripts run there, and have no secret in them. */
export class Place {
  private readonly far?: { row: PlaceRow; name: string };

  constructor(
    readonly name: string | undefined,
    private readonly env: Env,
  ) {
    if (name === undefined) return;
    const row = ROWS.find(({ kind }) => name.startsWith(`${kind}:`));
    const rest = name.slice(name.indexOf(":") + 1);
    const forms = ROWS.map(({ kind, takes }) => `${kind}:${takes}`).join(" or ");
    if (!row?.name.test(rest)) throw badUsage(`"${oneLine(name)}" is no place. Give ${forms}.`);
    this.far = { row, name: rest };
  }

  argv(script: string, tty = false): string[] {
    if (!this.far) return ["/bin/sh", "-c", script];
    const [program = "", ...words] = this.far.row.argv(this.far.name, underLogin(script), tty);
    const path = Bun.which(program, { PATH: this.env.PATH ?? "" });
    if (!path) throw new HearthError("unreachable", `${this.name} needs ${program}, which is not installed.`);
    return [path, ...words];
  }

  /** In a session of its own, so that it can ask nothing on the user's terminal. */
  spawn(script: string, env = this.env): Child {
    return Bun.spawn(this.argv(script), { cwd: "/", env, stdio: ["pipe", "pipe", "pipe"], detached: true });
  }

  unreachable(why: string): HearthError {
    const said = oneLine(why.trim().split("\n").slice(-3).join(" "), 300) || "It gave no answer.";
    return new HearthError("unreachable", `Cannot reach ${this.name ?? "tmux"}: ${said}`);
  }

  /** The script travels as input, so it may hold secrets. It reads `input`. */
  async run(script: string, input = ""): Promise<Ran> {
    const child = this.spawn(`printf %s ${quoted(STARTED)}; exec /bin/sh`);
    sendLine(child, `printf %s ${quoted(input)} | {\n${script}\n}\n`);
    Promise.try(() => child.stdin.end()).catch(() => {});
    const all = Promise.all([bounded(child.stdout), bounded(child.stderr), child.exited]);
    try {
      if (!(await within(all, PATIENCE_MS)))
        throw new HearthError("timeout", `${this.name ?? "The command"} gave no answer in ${PATIENCE_MS / 1000} s.`);
    } catch (error) {
      abandon(child);
      throw error;
    }
    const [printed, stderr, code] = await all;
    const start = printed.indexOf(STARTED);
    if (start < 0) throw this.unreachable(stderr || printed);
    return { code, stdout: printed.slice(start + STARTED.length), stderr };
  }
}

export function abandon(child: Child): void {
  try {
    if (child.exitCode === null && child.signalCode === null) process.kill(-child.pid, "SIGKILL");
  } catch {
    // It has just ended.
  }
}

export async function bounded(stream: ReadableStream<Uint8Array>): Promise<string> {
  const pieces: Uint8Array[] = [];
  let bytes = 0;
  for await (const piece of stream) {
    bytes += piece.length;
    if (bytes > MOST_OUTPUT_BYTES) throw new HearthError("too_large", "The command printed more than 8 MiB.");
    pieces.push(piece);
  }
  return Buffer.concat(pieces).toString();
}
