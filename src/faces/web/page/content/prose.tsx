import type { MarkedToken, Token, Tokens } from "marked";
import { type ComponentChildren, h, type JSX } from "preact";
import { printable } from "../../../../protocol/text.ts";
import { Code } from "./code.tsx";
import { lex } from "./lexer.ts";

/** A page has its own first heading. */
const FIRST_HEADING = 2;

const entities = new Map<string, string>();

function decodeEntity(entity: string): string {
  const text =
    entities.get(entity) ?? new DOMParser().parseFromString(`.${entity}`, "text/html").body.textContent.slice(1);
  entities.set(entity, text);
  return text;
}

const decoded = (text: string): string => text.replace(/&#?\w{1,32};/g, decodeEntity);

/** An image is a link too: loading it would tell its host what the model put in the address. */
function link({ type, href, raw }: Tokens.Link | Tokens.Image, label: ComponentChildren[]): JSX.Element {
  // In a bare address, "&copy" is a parameter.
  const target = /^!?\[/.test(raw) ? decoded(href) : href;
  const url = /^https?:\/\//i.test(target) ? URL.parse(target) : null;
  if (!url)
    return (
      <>
        {label} {!raw.endsWith(href) && <bdi class="faint">({printable(target.slice(0, 200))})</bdi>}
      </>
    );
  return (
    <a href={url.href} title={url.href} target="_blank" rel="noreferrer noopener">
      {type === "image" ? ["Image at ", url.host, label.length > 0 && ": ", label] : label}
    </a>
  );
}

function table({ header, rows }: Tokens.Table, depth: number): JSX.Element {
  const row = (cells: Tokens.TableCell[]): JSX.Element =>
    h(
      "tr",
      null,
      ...cells.map((cell) =>
        h(cell.header ? "th" : "td", { class: cell.align ?? undefined }, draw(cell.tokens, depth)),
      ),
    );
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, by the keyboard too
    <div class="md-table" dir="auto" tabIndex={0}>
      <table>
        <thead>{row(header)}</thead>
        <tbody>{rows.map(row)}</tbody>
      </table>
    </div>
  );
}

function drawToken(token: MarkedToken, depth: number): ComponentChildren {
  const inner = "tokens" in token && token.tokens ? draw(token.tokens, depth + 1) : [];
  // An element takes its direction from text that has none of its own.
  const dir = depth === 0 ? "auto" : undefined;
  switch (token.type) {
    case "space":
      return null;
    case "paragraph":
      return <p dir={dir}>{inner}</p>;
    case "heading":
      return h(`h${Math.min(6, token.depth + FIRST_HEADING - 1)}`, { dir }, inner);
    case "blockquote":
      return <blockquote dir="auto">{inner}</blockquote>;
    case "list":
      return h(
        token.ordered ? "ol" : "ul",
        { start: token.ordered ? token.start : undefined },
        draw(token.items, depth + 1),
      );
    case "list_item":
      return (
        <li dir="auto" class={token.task ? "md-task" : undefined}>
          {inner}
        </li>
      );
    case "checkbox":
      return <input type="checkbox" checked={token.checked} disabled aria-label={token.checked ? "Done" : "To do"} />;
    case "table":
      return table(token, depth + 1);
    case "code":
      return <Code text={token.text} language={token.lang?.toLowerCase()} />;
    case "codespan":
      return <code dir="ltr">{printable(token.text)}</code>;
    case "strong":
    case "em":
    case "del":
      return h(token.type, null, inner);
    case "hr":
    case "br":
      return h(token.type, null);
    case "link":
    case "image":
      return link(token, inner);
    case "text":
      return token.tokens ? inner : printable(decoded(token.raw));
    case "escape":
      return token.text;
    default:
      return printable(token.raw);
  }
}

function draw(tokens: Token[], depth: number): ComponentChildren[] {
  return tokens.map((token) => drawToken(token as MarkedToken, depth));
}

/** One block of Markdown as elements. No HTML is ever made of it, so HTML in it stays text. */
export function drawProse(source: string, breaks: boolean): ComponentChildren {
  const tokens = lex(source, breaks);
  return tokens ? draw(tokens, 0) : <p>{printable(source)}</p>;
}
