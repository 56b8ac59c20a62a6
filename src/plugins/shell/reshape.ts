import { spell } from "../../policy/shell/patterns.ts";
import type { Args } from "../../protocol/entries.ts";

const DURATION = /^(\d+(?:\.\d+)?) ?(?:(ms|millis(?:econds?)?)|s|secs?|seconds?|(m|mins?|minutes?)|(h|hours?))$/i;
const OPERATOR = /^\d?[|&;<>]+\d?$/;

/** A time with a unit, such as "2m", as the number that `toSeconds` reads as that time. Anything else is kept. */
export function fromDuration(value: unknown): unknown {
  const [, amount, ms, minutes, hours] = (typeof value === "string" && DURATION.exec(value.trim())) || [];
  if (!amount) return value;
  const seconds = ms ? Number(amount) / 1000 : Number(amount) * (minutes ? 60 : hours ? 3600 : 1);
  return seconds >= 1000 ? Math.round(seconds) * 1000 : seconds;
}

/** A program and its arguments as one command. A list of commands, or one with operators, has no single meaning. */
function fromArgv(value: unknown): unknown {
  if (!Array.isArray(value) || value.length < 2 || !value.every((word) => typeof word === "string")) return value;
  const [program = "", flag = "", script] = value;
  if (value.length === 3 && /^(?:(?:\/usr)?\/bin\/)?(?:ba)?sh$/.test(program) && /^-l?c$/.test(flag)) return script;
  if (/[\s=]/.test(program) || value.some((word) => OPERATOR.test(word))) return value;
  return spell(value);
}

export function reshapeCommand(args: Args): Args {
  return { ...args, command: fromArgv(args.command), timeout: fromDuration(args.timeout) };
}
