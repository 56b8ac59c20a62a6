import { isatty } from "node:tty";
import type { Progress } from "../../protocol/events.ts";
import { oneLine, printable, size } from "../../protocol/text.ts";
import { report } from "./print.ts";

const ERASE_LINE = "\r\x1b[K";

const BAR_CELLS = 16;

const bar = (share: number): string => `${"█".repeat(Math.floor(share * BAR_CELLS)).padEnd(BAR_CELLS, "░")} `;

/** Progress on standard error: one line that changes on a terminal, and elsewhere a line for each tenth. */
export class ProgressLine {
  private last: string | undefined;

  show({ label, done = 0, total, counted }: Progress): void {
    const amount = total ? ` ${Math.floor((100 * done) / total)}% of ${size(total)}` : "";
    const step = `${label}${total && Math.floor((10 * done) / total)}`;
    if (isatty(2)) {
      const [before, after] = counted && total ? [`${bar(done / total)}${done}/${total} `, ""] : ["", amount];
      const room = Math.max(20, (process.stderr.columns || 80) - before.length - after.length - 1);
      process.stderr.write(ERASE_LINE + before + oneLine(printable(label), room) + after);
    } else if (step !== this.last) report(counted ? `${done}/${total} ${label}` : label + amount);
    this.last = step;
  }

  clear(): void {
    if (this.last && isatty(2)) process.stderr.write(ERASE_LINE);
    this.last = undefined;
  }
}
