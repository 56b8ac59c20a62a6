import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { exposed } from "../../../../client/exposed.ts";
import { type DiffLine, diffLines } from "../../../../protocol/diff.ts";
import { count, printable } from "../../../../protocol/text.ts";
import "./content.css";

/** More than this at once would hold up the page. */
const STEP_LINES = 2000;
const LOOKS: Record<string, string> = { "+": "added", "-": "removed" };

interface DiffProps {
  diff: string;
  /** Leaves out the name of a lone file, for where a title gives it. */
  titled?: boolean;
  /** How many lines are shown until more are asked for. */
  most?: number;
  /** Spells out invisible characters too, for a diff that is to be approved. */
  exact?: boolean;
}

function drawLine(line: DiffLine, key: number): JSX.Element {
  if (line.kind === "gap") return <div key={key} class="diff-gap" />;
  if (line.kind !== "line")
    return (
      <div key={key} class={`diff-${line.kind}`}>
        {line.text}
      </div>
    );
  return (
    <div key={key} class={`diff-line ${LOOKS[line.sign] ?? ""}`}>
      <span class="diff-gutter">{`${String(line.number).padStart(line.digits)} ${line.sign} `}</span>
      <span class="grow">{line.text}</span>
    </div>
  );
}

/** A unified diff with line numbers. Long lines are folded, never cut. */
export function Diff({ diff, titled, most = STEP_LINES, exact }: DiffProps): JSX.Element {
  const lines = useMemo(() => diffLines(printable(exact ? exposed(diff) : diff), titled), [diff, titled, exact]);
  const [more, setMore] = useState(0);
  const hidden = lines.length - most - more;
  return (
    <div class="diff" dir="ltr">
      <div class="diff-lines mono">{lines.slice(0, most + more).map(drawLine)}</div>
      {hidden > 0 && (
        <button type="button" class="more" onClick={() => setMore(more + STEP_LINES)}>
          {count(hidden, "more line")}
        </button>
      )}
    </div>
  );
}
