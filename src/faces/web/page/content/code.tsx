import type { JSX } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { HIGHLIGHT_CHARS } from "../../../../client/markdown-lines.ts";
import { printable } from "../../../../protocol/text.ts";
import { CopyButton } from "./copy.tsx";
import "./content.css";

interface CodeProps {
  /** A long text that grows comes in pieces, so that only the last is laid out again. */
  text: string | string[];
  /** As a fence names it, or a file's extension. */
  language?: string;
  /** It is coloured only once it is whole. */
  growing?: boolean;
  /** A text of more characters stays plain. */
  colouredUpTo?: number;
}

let highlighter: typeof import("../../../../client/highlight.ts") | undefined;

function useHighlighted(text: string | undefined, language: string, most: number): string | undefined {
  const [, setLoaded] = useState(false);
  const wanted = !!text && !!language && text.length <= most;
  useEffect(() => {
    if (!wanted || highlighter) return;
    import("../../../../client/highlight.ts").then(
      (loaded) => {
        highlighter = loaded;
        setLoaded(true);
      },
      // It can be read without colours.
      () => {},
    );
  }, [wanted]);
  return useMemo(
    () => (wanted ? highlighter?.highlightedHtml(printable(text), language) : undefined),
    [text, language, highlighter],
  );
}

function Piece({ text }: { text: string }): JSX.Element {
  return useMemo(() => <span class="code-piece">{printable(text)}</span>, [text]);
}

export function Code({ text, language = "", growing, colouredUpTo = HIGHLIGHT_CHARS }: CodeProps): JSX.Element {
  const pieces = typeof text === "string" ? [text] : text;
  const whole = (): string => pieces.join("").replace(/\n$/, "");
  const html = useHighlighted(growing ? undefined : whole(), language, colouredUpTo);
  return (
    <div class="code" dir="ltr">
      <div class="code-head row">
        <span class="grow clip">{language}</span>
        <CopyButton label="Copy the code" text={whole} />
      </div>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, by the keyboard too */}
      <pre tabIndex={0}>
        {html ? (
          // highlight.js has escaped the code.
          <code key="coloured" dangerouslySetInnerHTML={{ __html: html }} />
        ) : (
          <code>
            {pieces.map((piece, at) => (
              <Piece key={at} text={piece} />
            ))}
          </code>
        )}
      </pre>
    </div>
  );
}
