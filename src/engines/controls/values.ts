import { isAbsolute } from "node:path";
import { kinds, type Setting } from "../../store/setting-kinds.ts";
import { isRecord } from "../../store/settings-file.ts";

/** The kind of value that a control takes. */
export interface ValueKind<Value> extends Pick<Setting<Value>, "parse" | "expects"> {
  choices?: readonly string[];
}

/** Engines keep these in 32 bits. */
const LARGEST = 2 ** 31 - 1;

export function whole(least: number, most = LARGEST): ValueKind<number> {
  return {
    parse(value) {
      const amount = kinds.amount(least).parse(value);
      return amount !== undefined && amount <= most ? amount : undefined;
    },
    expects: most < LARGEST ? `a whole number from ${least} to ${most}` : `a whole number of at least ${least}`,
  };
}

export function decimal(least: number, most: number): ValueKind<number> {
  return {
    parse(value) {
      const amount = typeof value === "string" && value.trim() ? Number(value) : value;
      return typeof amount === "number" && amount >= least && amount <= most ? amount : undefined;
    },
    expects: `a number from ${least} to ${most}`,
  };
}

export function oneOf<const Word extends string>(...choices: Word[]): ValueKind<Word> {
  return { ...kinds.choice(choices), choices };
}

export const onOff: ValueKind<boolean> = { ...kinds.switch(), expects: "on or off", choices: ["on", "off"] };

export const file: ValueKind<string> = {
  parse: (value) => (typeof value === "string" && isAbsolute(value) && !/\p{Cc}/u.test(value) ? value : undefined),
  expects: "the absolute path of a file",
};

export const NONE = "none";

export const fileOrNone: ValueKind<string> = {
  parse: (value) => (`${value}`.toLowerCase() === NONE ? NONE : file.parse(value)),
  expects: `${file.expects}, or ${NONE}`,
};

export const schema: ValueKind<string> = {
  parse: (value) => (isRecord(value) ? JSON.stringify(value) : kinds.text("").parse(value)?.trim() || undefined),
  expects: "a JSON schema, or the path of a file with one",
};
