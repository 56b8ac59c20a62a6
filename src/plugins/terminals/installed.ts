import { HearthError } from "../../protocol/errors.ts";
import type { Check } from "../../protocol/methods.ts";
import type { Env } from "../../store/paths.ts";

const INSTALL =
  process.platform === "darwin"
    ? "Install tmux 3.2 or newer: brew install tmux"
    : "Install tmux 3.2 or newer, such as with: sudo apt install tmux";

/** Shell: finds a tmux that is new enough as `$tmux`, or fails. */
export const FIND_TMUX = `tmux=$(command -v tmux) &&
case $("$tmux" -V) in "tmux "[12].* | "tmux 3."[01] | "tmux 3."[01][a-z]) false ;; esac`;

export const noTmux = (): HearthError => new HearthError("no_tmux", `Terminals need tmux. ${INSTALL}`);

export async function checkTmux({ PATH }: Env): Promise<Check> {
  const child = Bun.spawn(["/bin/sh", "-c", `${FIND_TMUX} && "$tmux" -V`], { env: { PATH }, stderr: "ignore" });
  const [name, version] = ["terminals", (await child.stdout.text()).trim()];
  if (version) return { name, status: "ok", detail: version };
  return {
    name,
    status: "warning",
    detail: "tmux is missing or too old, so the fleet runs only threads",
    fix: INSTALL,
  };
}
