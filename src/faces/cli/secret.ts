import { createInterface } from "node:readline";
import { isatty } from "node:tty";
import { interruption } from "../../protocol/errors.ts";
import { readPipedInput } from "./input.ts";

/** A line that is typed without showing, or all that is piped. So it is in no list of processes and no history. */
export async function readSecret(label: string): Promise<string> {
  if (!isatty(0)) return readPipedInput(true);
  // With no output, the terminal's echo is turned off and nothing takes its place.
  const lines = createInterface({ input: process.stdin, terminal: true });
  process.stderr.write(`${label} (it will not show): `);
  try {
    for await (const line of lines) return line;
    throw interruption();
  } finally {
    lines.close();
    process.stderr.write("\n");
  }
}
