const HUNK = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/;
const FILE_HEADER = /^(?:Index: |={8}|diff |index )/;

/** A `gap` lies between two hunks. `number` is the line's in the new file, or in the old one where it was removed. */
export type DiffLine =
  | { kind: "file" | "remark"; text: string }
  | { kind: "gap"; digits: number }
  | { kind: "line"; sign: string; number: number; digits: number; text: string };

function fileName(before: string, after: string): string {
  const prefixed = /^(?:a\/|\/dev\/null)/.test(before) && /^(?:b\/|\/dev\/null)/.test(after);
  const [from, to] = [before, after].map((name) => (prefixed ? name.replace(/^[ab]\//, "") : name).trimEnd());
  if (from === "/dev/null") return `${to} (new)`;
  if (to === "/dev/null") return `${from} (deleted)`;
  return from === to ? `${to}` : `${from} → ${to}`;
}

/** A unified diff, line by line. `titled` leaves out the name of a lone file, for where a title gives it. */
export function diffLines(diff: string, titled = false): DiffLine[] {
  const lines: DiffLine[] = [];
  let oldName = "";
  // What is left of the hunk tells a removed "-- comment" from a file's header.
  let [oldLine, oldLeft, newLine, newLeft, digits, files] = [0, 0, 0, 0, 0, 0];
  for (const line of diff.split("\n")) {
    const sign = line.charAt(0);
    const hunk = HUNK.exec(line);
    if (hunk) {
      if (lines.length && lines.at(-1)?.kind !== "file") lines.push({ kind: "gap", digits });
      [oldLine = 0, oldLeft = 0, newLine = 0, newLeft = 0] = hunk.slice(1).map((number) => Number(number ?? 1));
      digits = Math.max(3, String(Math.max(oldLine + oldLeft, newLine + newLeft)).length);
    } else if ((oldLeft > 0 || newLeft > 0) && sign !== "\\") {
      const number = sign === "-" ? oldLine : newLine;
      lines.push({ kind: "line", sign: sign || " ", number, digits, text: line.slice(1) });
      if (sign !== "+") [oldLine, oldLeft] = [oldLine + 1, oldLeft - 1];
      if (sign !== "-") [newLine, newLeft] = [newLine + 1, newLeft - 1];
    } else if (line.startsWith("--- ")) oldName = line.slice(4);
    else if (line.startsWith("+++ ")) {
      files++;
      lines.push({ kind: "file", text: fileName(oldName, line.slice(4)) });
    } else if (line && !FILE_HEADER.test(line)) lines.push({ kind: "remark", text: line });
  }
  return titled && files === 1 ? lines.filter(({ kind }) => kind !== "file") : lines;
}
