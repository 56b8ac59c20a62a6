// The shell scripts that start a program in a pane, and end it.
import { badUsage, HearthError } from "../../protocol/errors.ts";
import type { ParamsOf } from "../../protocol/methods.ts";
import { oneLine } from "../../protocol/text.ts";
import type { Env } from "../../store/paths.ts";
import type { Command } from "./control.ts";
import { type Place, quoted } from "./places.ts";
import { FIRST_SIZE, SESSION } from "./servers.ts";

export type Launch = Pick<ParamsOf<"terminal.start">, "argv" | "cwd" | "env">;

/** The pane's option that holds the program's exit code. */
export const EXIT_CODE = "@hearth-code";
const NAME = /^[A-Za-z_]\w*$/;
/** Linux passes on no variable over 128 KiB. */
const MOST_BYTES = 120 * 1024;
/** The server's token, and what is true only of the server's own terminal or service. */
const NOT_INHERITED =
  /^(HEARTH_(TOKEN|MEMBER)|_HEARTH_\w+|TMUX|TMUX_PANE|STY|TERM|TERM_PROGRAM\w*|COLUMNS|LINES|PWD|OLDPWD|SHLVL|_|INVOCATION_ID|JOURNAL_STREAM|NOTIFY_SOCKET)$/;

export const inheritable = (env: Env): Env =>
  Object.fromEntries(Object.entries(env).filter(([name]) => NAME.test(name) && !NOT_INHERITED.test(name)));

export function refuseNul(words: (string | null | undefined)[]): void {
  if (words.some((word) => word?.includes("\0"))) throw badUsage("A command cannot hold a NUL character.");
}

/** Shell: goes to the folder, which may start with `~` or lie under the home folder. */
function enter(cwd: string): string {
  const folder = cwd.startsWith("/") ? quoted(cwd) : `"$HOME"/${quoted(cwd.replace(/^~(\/|$)/, ""))}`;
  return `cd ${folder}`;
}

function exports(env: Record<string, string | null | undefined>): string {
  const lines = Object.entries(env).map(([name, value]) => {
    if (!NAME.test(name)) throw badUsage(`"${oneLine(name)}" cannot be the name of a variable.`);
    // With `command`, a name that the shell keeps for itself does not end it.
    return typeof value === "string" ? `command export ${name}=${quoted(value)}` : `command unset ${name}`;
  });
  return `{ :\n${lines.join("\n")}\n} 2>/dev/null`;
}

/** Shell: becomes the program. */
export function becoming({ argv, cwd, env = {} }: Launch, inherited: Env = {}): string {
  refuseNul([...argv, cwd, ...Object.values(env), ...Object.values(inherited)]);
  const script = [
    exports(inherited),
    `${enter(cwd)} || exit`,
    exports({ OLDPWD: null, ...env }),
    `exec ${quoted(...argv)}`,
  ].join("\n");
  if (Buffer.byteLength(script) <= MOST_BYTES) return script;
  throw new HearthError("too_large", `A command and its environment may have ${MOST_BYTES / 1024} KiB.`);
}

/** Finds the folder and the program at their place, and gives the folder's full path. */
export async function verify(place: Place, { argv: [program = ""], cwd, env }: Launch): Promise<string> {
  const path = exports(env?.PATH ? { PATH: env.PATH } : {});
  const { code, stdout } = await place.run(
    `${enter(cwd)} || exit 3\n${path}\npwd; command -v -- ${quoted(program)} >/dev/null`,
  );
  const at = place.name ? ` at ${place.name}` : "";
  if (code === 3) throw new HearthError("no_folder", `There is no folder ${oneLine(cwd, 300)}${at}.`);
  if (code !== 0) throw new HearthError("no_program", `There is no program ${oneLine(program, 300)}${at}.`);
  return stdout.replace(/\n$/, "");
}

/**
 * A shell stays as the pane's process. Were the program that process, tmux would drop its last output, and at times miss
 * its exit. The shell asks tmux for its status, which comes once all before is on the screen, and then reports the code.
 * Job control shows tmux what is in the foreground; the bash of macOS has none for scripts.
 */
const keeping = (program: string): string => `
set -- "$_hearth_tmux" "$_hearth_folder" "\${TMUX%,*,*}" "$TMUX_PANE"
unset _hearth_run _hearth_tmux _hearth_folder TMUX TMUX_PANE
trap : INT QUIT
case $BASH_VERSION in 3.*) ;; *) set -m ;; esac
(${program}
)
code=$?
while kill -s 0 %1 2>/dev/null; do fg >/dev/null; code=$?; done
set +m
trap '' INT QUIT TSTP TTOU
stty -echo -icanon -isig -ixon min 0 time 10
printf '\\033[5n'
while got=$(dd bs=4096 count=1 2>/dev/null) && [ -n "$got" ]; do case $got in *'[0n'*) break ;; esac; done
stty min 1 time 0
cd "$2" && "$1" -S "$3" set-option -p -t "$4" ${EXIT_CODE} $code \\; rename-window -t "$4" '#{window_name}' || exit $code
while read -r _; do :; done`;

/** The script reaches the shell in a variable, and tmux through its input, so it is on no command line. */
export function newWindow(id: string, program: string): Command[] {
  const shell = ["/bin/sh", "-c", 'eval "$_hearth_run"', "hearth-terminal"];
  const newest = `=${SESSION}:{end}`;
  return [
    ["new-window", "-ad", "-n", id, "-t", newest, "-e", `_hearth_run=${keeping(program)}`, ...shell],
    // tmux 3.2 takes no notice of the session's size.
    ["resize-window", "-t", newest, ...FIRST_SIZE],
  ];
}

/**
 * For a place with no tmux: leaves the script in a private file there, and gives the command that runs it from a
 * terminal here. Once it is read, the file holds only the number of the process.
 */
export async function bridge(place: Place, program: string): Promise<{ file: string; argv: string[] }> {
  const staged = await place.run('file=$(mktemp) && cat >"$file" && printf %s "$file"', program);
  if (staged.code !== 0) throw place.unreachable(staged.stderr);
  const file = quoted(staged.stdout);
  const script = `set -- "$(cat ${file})"; echo $$ >${file}; eval "$1"`;
  return { file: staged.stdout, argv: place.argv(script, true) };
}

/** Shell: ends the processes of the terminal whose first one was `$leader`. A daemon has left it, and is spared. */
export const ENDING = `
members() {
  [ -e /proc/self/stat ] || { pgrep -s "$leader"; return; }
  for file in /proc/[0-9]*/stat; do
    read -r stat <"$file" && set -- \${stat##*) } && [ "$4" = "$leader" ] && [ "$1" != Z ] && echo "\${stat%% *}"
  done
} 2>/dev/null
for signal in HUP TERM KILL; do
  left=$(members); [ -n "$left" ] || exit 0
  kill -s $signal $left
  for pause in 0.01 0.04 0.15 0.3 0.5; do sleep $pause; [ -n "$(members)" ] || exit 0; done
done`;

/** Shell: removes a bridge's file, and with `running` ends what it names. */
export const endBridge = (file: string, running: boolean): string =>
  `leader=$(cat ${quoted(file)}); rm -f ${quoted(file)}${running ? ENDING : ""}`;
