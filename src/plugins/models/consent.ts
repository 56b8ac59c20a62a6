import type { Dialog } from "../../agent/dialog.ts";
import { Stop } from "../../protocol/errors.ts";
import { type Occupant, onEngine, type Work } from "./occupants.ts";

const NO = "No, leave it";

const namesOf = (occupants: Occupant[]): string => [...new Set(occupants.map(({ id }) => id))].join(" and ");

/** The option that was taken. `harm` completes the sentence that names the others' work. */
async function confirm(
  dialog: Dialog,
  title: string,
  hurt: Occupant[],
  harm: string,
  options: string[],
): Promise<string> {
  const who = hurt.every(({ pid }) => pid === process.pid) ? "thread" : "Hearth";
  const text = `Another ${who} is working with ${namesOf(hurt)}, and ${harm}.`;
  if (!dialog.choose) throw new Stop("refused", `${text} Nobody can be asked, so wait until it has finished.`);
  const answer = await dialog.choose({ title, text, options: [NO, ...options] });
  if (answer === undefined || answer === NO)
    throw new Stop("refused", `Left as it is, since another ${who} is working.`);
  return answer;
}

/** Asks whether to load at the cost of other work, and gives the models of that work which are to be unloaded first. */
export async function askToLoad({ id, baseUrl }: Work, hurt: Occupant[], dialog: Dialog): Promise<string[]> {
  if (hurt.length === 0) return [];
  const here = hurt.filter((occupant) => onEngine(occupant, baseUrl));
  if (here.some((occupant) => occupant.id === id)) {
    await confirm(dialog, `Load ${id} again?`, here, "loading it with other settings would interrupt that", [
      "Yes, load it again",
    ]);
    return [];
  }
  const replace = here.length > 0 ? [`Unload ${namesOf(here)} first`] : [];
  const harm = `loading ${id} too may push that out, or run out of memory`;
  const answer = await confirm(dialog, `Load ${id}?`, hurt, harm, ["Yes, load it as well", ...replace]);
  return replace.includes(answer) ? [...new Set(here.map((occupant) => occupant.id))] : [];
}

/** Asks before `action`, a verb, would end the work of those who are `hurt`. */
export async function askToEnd(action: string, what: string, hurt: Occupant[], dialog: Dialog): Promise<void> {
  if (hurt.length > 0)
    await confirm(dialog, `${action} ${what}?`, hurt, "this would interrupt it", [`Yes, ${action.toLowerCase()} it`]);
}
