import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { doubtText, isPrinted, outcomeText, resolutionText } from "../../../../client/items.ts";
import type { ResultStatus } from "../../../../protocol/entries.ts";
import { cleanText, count, oneLine, printable } from "../../../../protocol/text.ts";
import type { Card } from "../../../../protocol/view.ts";
import { runCommand } from "../composer/commands.ts";
import { CopyButton } from "../content/copy.tsx";
import { Diff } from "../content/diff.tsx";
import { Markdown } from "../content/markdown.tsx";
import { Icon, type IconName } from "../parts/icon.tsx";
import { attempt } from "../parts/toasts.tsx";
import { host, session } from "../shell/link.ts";
import { linkTo } from "../shell/route.ts";
import { Images } from "./images.tsx";
import { useFold, useReading } from "./reading.ts";

const DIFF_LINES = 16;
const OUTPUT_LINES = 5;
/** The user ran the command in order to see its output. */
const OWN_OUTPUT_LINES = 30;
const LINE_CHARS = 400;
const TITLE_CHARS = 40;
const DEEPEST = 4;
const MARKS: Record<ResultStatus | "waiting", IconName> = {
  waiting: "pause",
  ok: "check",
  error: "close",
  refused: "close",
  cancelled: "close",
  unknown: "alert",
};
const RESOLUTIONS = { done: "It took effect", "not-done": "It did not take effect" };

const shown = (output: string): string => printable(cleanText(output));

/** What a card holds beyond its title. */
export const cardText = ({ result, output }: Card): string => result?.data?.diff ?? result?.text ?? output;

function Excerpt({ card, toggle }: { card: Card; toggle(): void }): JSX.Element | null {
  const { call, result } = card;
  const fromEnd = !result || isPrinted(result);
  if (!fromEnd && result.status === "ok") return null;
  const text = result?.status === "refused" ? (result.data?.refusal ?? "") : cardText(card);
  const lines = shown(text).trimEnd().split("\n");
  if (!lines.at(-1)) return null;
  const most = call.byUser ? OWN_OUTPUT_LINES : OUTPUT_LINES;
  const kept = fromEnd ? lines.slice(-most) : lines.slice(0, most);
  const more = result && lines.length > most && (
    <button type="button" class="more" onClick={toggle}>
      {result.artifact ? "More lines" : count(lines.length - most, "more line")}
    </button>
  );
  return (
    <div class="talk-output">
      {fromEnd && more}
      <pre class={fromEnd ? "lines" : undefined}>{kept.map((line) => line.slice(0, LINE_CHARS)).join("\n")}</pre>
      {!fromEnd && more}
    </div>
  );
}

function Whole({ card }: { card: Card }): JSX.Element {
  const { thread } = useReading().live;
  const name = card.result?.artifact;
  const [read, setRead] = useState<{ pages: string[]; next?: number }>({ pages: [], next: name ? 0 : undefined });
  const [busy, setBusy] = useState(false);
  const readOn = async (): Promise<void> => {
    setBusy(true);
    const page = await attempt(host.call("artifact.read", { thread, name: name ?? "", offset: read.next }));
    if (page) setRead({ pages: [...read.pages, page.text], next: page.next });
    setBusy(false);
  };
  const text = cardText(card);
  const pages = read.pages.length > 0 ? read.pages : [text];
  const pieces = useMemo(
    () =>
      pages.map((page, at) => (
        <span key={at} class="code-piece">
          {shown(page)}
        </span>
      )),
    [text, read],
  );
  return (
    <div class="talk-output">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, by the keyboard too */}
      <pre class="whole" tabIndex={0}>
        {text ? pieces : "No output."}
      </pre>
      {text && <CopyButton label="Copy the output" text={() => pages.join("")} />}
      {name && read.next !== undefined && (
        <button type="button" class="more" disabled={busy} onClick={readOn}>
          {read.next === 0 ? "This was cut. Show the whole output" : "Show more of the output"}
        </button>
      )}
    </div>
  );
}

function Doubt({ card: { result, resultEntry, resolution } }: { card: Card }): JSX.Element | null {
  const { thread } = useReading().live;
  if (resolution) return <p class="faint small">{printable(resolutionText(resolution))}</p>;
  if (result?.status !== "unknown") return null;
  return (
    <div class="talk-doubt row wrap">
      <p>{printable(doubtText(result))} Check what happened, and record it.</p>
      {!session.value?.readOnly &&
        Object.entries(RESOLUTIONS).map(([outcome, label]) => (
          <button
            key={outcome}
            type="button"
            class="button"
            onClick={() => attempt(runCommand(thread, `/resolve ${resultEntry} ${outcome}`))}
          >
            {label}
          </button>
        ))}
    </div>
  );
}

function Body({ card, open, toggle }: { card: Card; open: boolean; toggle(): void }): JSX.Element | null {
  const { diff, plan } = card.result?.data ?? {};
  if (diff) return <Diff diff={diff} titled most={open ? undefined : DIFF_LINES} />;
  if (typeof plan === "string")
    return (
      <div class="card talk-plan">
        <Markdown text={plan} />
      </div>
    );
  if (open) return <Whole key={!card.result} card={card} />;
  return card.result?.status === "unknown" ? null : <Excerpt card={card} toggle={toggle} />;
}

export function ToolCard({ card, depth, child }: { card: Card; depth: number; child?: string }): JSX.Element {
  const { call, result, waits } = card;
  const state = result?.status ?? (waits ? "waiting" : "running");
  const [open, toggle] = useFold(card.id, `${call.title.slice(TITLE_CHARS / 2)}\n${cardText(card)}`);
  return (
    <div class={`talk-card ${state}`} style={{ marginLeft: `${Math.min(depth, DEEPEST) * 24}px` }}>
      <button type="button" class="talk-call" aria-expanded={open} onClick={toggle}>
        <span class="talk-mark" role="img" aria-label={state}>
          {state === "running" ? <span class="spinner" /> : <Icon name={MARKS[state]} />}
        </span>
        <b class="clip">{call.byUser && call.tool === "bash" ? "You ran" : printable(call.tool)}</b>
        <span class={open ? "talk-title mono" : "talk-title mono clip"}>
          {printable(open ? call.title : oneLine(call.title, LINE_CHARS))}
        </span>
        {result && <span class="talk-outcome clip">{printable(outcomeText(result))}</span>}
      </button>
      <div class="talk-card-body">
        <Body card={card} open={open} toggle={toggle} />
        <Doubt card={card} />
        <Images images={result?.images} />
        {child && (
          <a class="small" href={linkTo("thread", child)}>
            Open the subagent
          </a>
        )}
      </div>
    </div>
  );
}
