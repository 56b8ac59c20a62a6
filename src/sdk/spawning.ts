// What the fleet refuses in a spawn, for those who would say so before there is one.
import { badUsage } from "../protocol/errors.ts";
import { oneLine } from "../protocol/text.ts";
import { kinds } from "../store/setting-kinds.ts";

const NAME = /^[\p{L}\p{N}][\p{L}\p{M}\p{N}._-]{0,63}$/u;

/** A member's name as it is stored. */
export function checkedName(given: string): string {
  const name = given.trim().normalize();
  if (NAME.test(name)) return name;
  const form = "up to 64 letters, digits, dots, dashes and underscores, and starts with a letter or a digit";
  throw badUsage(`"${oneLine(given, 70)}" cannot be a name. A name has ${form}.`);
}

/** Whether the member would run on workers. It throws if the rest of the spawn rules that out. */
export function checkedRemote(options: Record<string, unknown>, inTerminal: boolean, worktree?: boolean): boolean {
  if (!kinds.switch().parse(options.remote)) return false;
  if (inTerminal) throw badUsage("Workers run only Hearth's own threads. Leave out --cli or --remote.");
  if (worktree) throw badUsage("A remote run has a checkout of its own, and returns a branch. Leave out --worktree.");
  return true;
}
