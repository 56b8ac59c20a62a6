import { SPELLED, unpadded } from "../../../client/exposed.ts";
import { fold, hang, type Part, part, safe, splitLines } from "./rows.ts";
import { style } from "./style.ts";

/** Text that is up for approval. */
export function exposedParts(text: string, mark = ""): Part[] {
  const counted = unpadded(text, (run) => safe(run).length);
  const paint = (line: string): string => style.code(line.replace(SPELLED, (spelled) => style.warning(spelled)));
  return splitLines(safe(counted)).map((line, index) =>
    part((width) => hang(index ? " ".repeat(mark.length) : style.faint(mark), fold(paint(line), width - mark.length))),
  );
}
