// The tmux servers that hold terminals: Hearth's own at each place, and the user's.
import type { Env } from "../../store/paths.ts";
import { type Command, greet } from "./control.ts";
import { FIND_TMUX } from "./installed.ts";
import { type Child, type Place, quoted } from "./places.ts";
import type { Stored } from "./records.ts";

export const SESSION = "hearth";
export const FIRST_SIZE = ["-x", 120, "-y", 40];
/** The option that marks an adopted pane, since a pane's id is given again after a reboot. */
export const ADOPTED = "@hearth-terminal";

export interface Server {
  place: Place;
  /** It is Hearth's own, and ends with its last terminal. */
  private: boolean;
  /** The format that gives a pane's terminal. */
  label: string;
  /** Run at each connection. */
  setup: Command[];
  /** Starts a client in control mode, and with `create` the server too. */
  connect(create: boolean): Child;
  /** For a person. */
  attach(window: string): { argv: string[]; leave: string };
}

const SETUP: Command[] = [
  ...Object.entries({
    "remain-on-exit": "on",
    "automatic-rename": "off",
    "update-environment": "",
    "history-limit": "2000",
    // Its log of commands would keep each terminal's environment.
    "message-limit": "0",
    "escape-time": "10",
    prefix: "None",
    mouse: "on",
    "status-format[0]": " Ctrl+\\ leaves this terminal running",
  }).map((option) => ["set-option", "-g", ...option]),
  ["set-option", "-gq", "remain-on-exit-format", ""],
  ["if-shell", "-F", "#{==:#{default-terminal},screen}", [["set-option", "-g", "default-terminal", "screen-256color"]]],
  // A death is not told to a client in control mode, but a new name is.
  ["set-hook", "-g", "pane-died", 'rename-window "#{window_name}"'],
  ["bind-key", "-n", "C-\\", "detach-client"],
  ...["MouseDown3Pane", "M-MouseDown3Pane"].map((menu) => ["unbind-key", "-n", menu]),
];

/**
 * Shell: the `preamble` makes `t` tmux for the server, and `missing` runs when the session is not there. The second `cat`
 * takes over when Hearth is killed: tmux would keep a client whose output is unread, and stop the programs for it.
 */
const connecting = (preamble: string, session: string, missing: string): string => `
${FIND_TMUX} || { ${greet("none")}; exit; }
${preamble}
said=$(t -N has-session -t ${quoted(session)} 2>&1) || case $said in
  *"no server"* | *"No such file"* | *"can't find"* | *"no sessions"* | *"no current"* | *"server exited"*) ${missing} ;;
  *) echo "$said" >&2; exit 1 ;;
esac
t -N -u -C attach-session -E -f ignore-size,pause-after=2 -t ${quoted(session)} | { cat; cat >/dev/null; }`;

const ABSENT = `${greet("absent")}; exit`;

/** A client from before a link was lost may linger for hours, and until it goes, tmux cannot end. */
const DROP_STALE = `for stale in $(t -N list-clients -F '#{?#{m:*pause-after*,#{client_flags}},#{client_pid},}' 2>/dev/null)
do kill -s KILL "$stale" 2>/dev/null; done`;

/** Only what finds tmux, a locale and the service manager, since every terminal inherits it. */
const bareEnvironment = (env: Env): Env =>
  Object.fromEntries(
    Object.entries(env).filter(([name]) => /^(PATH|LANG|LC_\w+|XDG_RUNTIME_DIR|DBUS_SESSION_BUS_ADDRESS)$/.test(name)),
  );

export function privateServer(place: Place, folder: string, identity: string, env: Env): Server {
  const here = place.name === undefined;
  // Relative, since a socket's path may have only about 100 bytes.
  const socket = here ? "-S tmux.sock" : `-L hearth-${identity}-${Bun.hash.crc32(place.name).toString(36)}`;
  const preamble = `cd ${here ? quoted(folder) : "/"} || exit; unset TMUX; t() { "$tmux" ${socket} "$@"; }`;
  // This window keeps the session. Far away it is a client too, or tmux would stop the programs for a link that is dead.
  const keeper = here
    ? "exec cat"
    : `unset TMUX; "$_hearth_tmux" ${socket} -C attach -f no-output >/dev/null; exec cat`;
  // systemd ends all that a service has started, unless it is in a scope of its own.
  const scope = here && env.INVOCATION_ID ? "systemd-run --user --scope --collect --quiet" : "";
  const create = `export _hearth_tmux="$tmux" _hearth_folder="$PWD"
    set -- "$tmux" ${socket} -f /dev/null new-session -d ${FIRST_SIZE.join(" ")} -s ${SESSION} -n "(keeper)" /bin/sh -c ${quoted(keeper)}
    ${scope} "$@" </dev/null >/dev/null 2>&1 || { sleep 0.1; "$@" </dev/null; } || exit`;
  return {
    place,
    private: true,
    label: "#{window_name}",
    setup: SETUP,
    connect: (creating) =>
      place.spawn(
        connecting(`${preamble}\n${DROP_STALE}`, `=${SESSION}`, creating ? create : ABSENT),
        here ? bareEnvironment(env) : env,
      ),
    attach(window) {
      // A session of its own that has only this window, and ends as the person leaves.
      const script = `${FIND_TMUX} || exit; ${preamble}
        t -N -u new-session -E -s "seat-$$" cat \\; set-option destroy-unattached on \\; \\
          link-window -k -s ${window} -t "=seat-$$:0" \\; set-option -w -t ${window} window-size latest`;
      return { argv: place.argv(script, true), leave: "Ctrl+\\" };
    },
  };
}

export function usersServer(place: Place, { socket, session }: NonNullable<Stored["own"]>): Server {
  const preamble = `t() { "$tmux" -S ${quoted(socket)} "$@"; }`;
  const script = `${FIND_TMUX} || exit; ${preamble}
    case $TMUX in ${quoted(socket)},*) t switch-client -t ${quoted(session)}; exit ;; esac
    unset TMUX; t -N attach-session -t ${quoted(session)}`;
  return {
    place,
    private: false,
    // Only the attached session's panes send output.
    label: `#{?#{==:#{session_id},${session}},#{${ADOPTED}},}`,
    setup: [],
    connect: () => place.spawn(connecting(`unset TMUX; ${preamble}`, session, ABSENT)),
    attach: () => ({ argv: place.argv(script), leave: "your tmux prefix, then d" }),
  };
}
