import { HearthError } from "../../protocol/errors.ts";
import { oneLine } from "../../protocol/text.ts";
import { shortId } from "../../store/ids.ts";
import { FIND_TMUX, noTmux } from "./installed.ts";
import { type Place, quoted } from "./places.ts";

/** A session of the user's default tmux server, with its active pane. */
const FIELDS = {
  session: "session_name",
  id: "session_id",
  pane: "pane_id",
  socket: "socket_path",
  command: "pane_current_command",
  cwd: "pane_current_path",
};
export type UsersSession = Record<keyof typeof FIELDS, string>;

export async function usersSessions(here: Place): Promise<UsersSession[]> {
  // A folder's name may hold any other separator.
  const [between, end] = [shortId(12), shortId(12)];
  const format = Object.values(FIELDS).map((field) => `#{${field}}`);
  const list = `"$tmux" -N -u list-sessions -F ${quoted(format.join(between) + end)}`;
  const { code, stdout } = await here.run(`${FIND_TMUX} || exit 3\n${list}`);
  if (code === 3) throw noTmux();
  return stdout
    .split(`${end}\n`)
    .slice(0, -1)
    .map((row) => row.split(between))
    .map((values) => Object.fromEntries(Object.keys(FIELDS).map((key, index) => [key, values[index]])) as UsersSession);
}

export async function usersSession(here: Place, name: string): Promise<UsersSession> {
  const sessions = await usersSessions(here);
  const found = sessions.find(({ session }) => session === name);
  if (found) return found;
  const names = oneLine(sessions.map(({ session }) => session).join(", "), 300);
  throw new HearthError("not_found", `You have no tmux session "${oneLine(name)}".${names && ` There are: ${names}.`}`);
}
