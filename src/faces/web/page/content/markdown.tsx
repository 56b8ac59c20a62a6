import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { type Block, Blocks } from "./blocks.ts";
import { Code } from "./code.tsx";
import { drawProse } from "./prose.tsx";
import "./content.css";

const GROUP_BLOCKS = 32;
/** A text is drawn over several frames when it is longer than any usual reply, so that the page goes on answering. */
const STEP = { leastChars: 12_000, ms: 30, mostChars: 100_000 };
/** What a block costs beside its text. */
const BLOCK_WEIGHT = 100;

interface MarkdownProps {
  text: string;
  /** The text is still growing. Only what is new is read, and only the open block is parsed again. */
  streaming?: boolean;
  /** Shows no more than this many blocks, from the end. */
  last?: number;
  /** A document is wrapped by its author, so a line's end is only a space. In a message it is a break. */
  reflow?: boolean;
}

interface Read {
  text: string;
  ended: boolean;
  blocks: Blocks;
  /** Preact passes over an element that it has seen before. */
  drawn: JSX.Element[];
  /** Groups that have been laid out whole. The browser knows their size, and can skip them while they are out of sight. */
  settled: JSX.Element[];
}

function drawBlock(block: Block, key: number, open: boolean, { last, reflow }: MarkdownProps): JSX.Element {
  const short = !!last;
  return (
    <div key={key} class={block.nested ? "md-block nested" : "md-block"}>
      {"source" in block ? (
        drawProse(block.source, !reflow)
      ) : (
        <Code text={short ? block.pieces.slice(-2) : block.pieces} language={block.language} growing={open || short} />
      )}
    </div>
  );
}

export function Markdown(props: MarkdownProps): JSX.Element {
  const { text, streaming = false, last } = props;
  const kept = useRef<Read | undefined>(undefined);
  const before = kept.current;
  const goesOn = before && (before.ended ? text === before.text : text.startsWith(before.text));
  const read = goesOn ? before : { text: "", ended: false, blocks: new Blocks(), drawn: [], settled: [] };
  const { blocks, drawn, settled } = read;
  const laidOut = drawn.length;
  blocks.append(text.slice(read.text.length));
  if (!streaming) blocks.end();
  kept.current = { ...read, text, ended: !streaming };

  const first = last ? Math.max(0, blocks.closed.length - last) : 0;
  const began = performance.now();
  let [next, chars] = [Math.max(first, drawn.length), 0];
  for (let block = blocks.closed[next]; block; block = blocks.closed[++next]) {
    if (chars > STEP.mostChars || (chars > STEP.leastChars && performance.now() - began > STEP.ms)) break;
    drawn[next] = drawBlock(block, next, false, props);
    chars += BLOCK_WEIGHT + ("source" in block ? block.source : block.pieces.join("")).length;
  }
  const behind = next < blocks.closed.length;
  const [, redraw] = useState(0);
  useEffect(() => void (behind && redraw(next)), [behind && next, blocks]);
  const open = !behind && blocks.open();
  const all = drawn.slice(first).concat(open ? drawBlock(open, blocks.closed.length, true, props) : []);
  if (last) return <div class="md">{all}</div>;
  const groups: JSX.Element[] = [];
  for (let at = 0; at < all.length; at += GROUP_BLOCKS) {
    const group = (classes: string): JSX.Element => (
      <div key={at} class={classes}>
        {all.slice(at, at + GROUP_BLOCKS)}
      </div>
    );
    if (at + GROUP_BLOCKS <= laidOut) settled[at / GROUP_BLOCKS] ??= group("md-group settled");
    groups.push(settled[at / GROUP_BLOCKS] ?? group("md-group"));
  }
  return <div class="md">{groups}</div>;
}
