import { HearthError } from "../../protocol/errors.ts";
import { nearest, oneLine } from "../../protocol/text.ts";
import { checkedName } from "../../sdk/spawning.ts";
import type { Row } from "./records.ts";

export const USER = "user";
export const PARENT = "parent";

/** A shorter start of an id would be met by chance. */
const LEAST_OF_ID = 4;
const MOST_NAMED = 10;

export const fold = (name: string): string => name.trim().normalize().toLowerCase();

const isFree = (name: string, rows: readonly Row[]): boolean =>
  ![USER, PARENT, ...rows.flatMap((row) => [fold(row.name), row.id])].includes(fold(name));

/** The name as it will be stored, or the reason why it cannot be had. */
export function chosenName(given: string, rows: readonly Row[]): string {
  const name = checkedName(given);
  if (isFree(name, rows)) return name;
  const advice = isFree(name, []) ? "Stop that member, or choose another." : "Choose another.";
  throw new HearthError("name_taken", `The name ${name} is taken. ${advice}`);
}

/** A free name from the first words of a title. */
export function nameFrom(title: string, rows: readonly Row[]): string {
  const words = fold(title).match(/[\p{L}\p{N}][\p{L}\p{M}\p{N}]{0,15}/gu) ?? ["thread"];
  const stem = words.slice(0, 3).join("-");
  const taken = new Set([USER, PARENT, ...rows.map(({ name }) => fold(name))]);
  let name = stem;
  for (let number = 2; taken.has(name); number++) name = `${stem}-${number}`;
  return name;
}

/** The one member whose name, or else whose id, starts with the word. */
export function byStart(word: string, rows: readonly Row[]): Row {
  const start = fold(word);
  const named = rows.filter(({ name }) => start && fold(name).startsWith(start));
  const found = named.length > 0 ? named : rows.filter(({ id }) => start.length >= LEAST_OF_ID && id.startsWith(start));
  if (found.length === 1) return found[0] as Row;
  const names = (found.length > 0 ? found : rows).map(({ name }) => name);
  const some = nearest(start, names).slice(0, MOST_NAMED).join(", ") + (names.length > MOST_NAMED ? ", …" : "");
  const typed = `"${oneLine(word, 70)}"`;
  if (found.length > 1) throw new HearthError("ambiguous_member", `${typed} could be ${some}. Give more of the name.`);
  throw new HearthError(
    "unknown_member",
    `No member is named ${typed}. ${some ? `There are: ${some}.` : "There is none."}`,
  );
}
