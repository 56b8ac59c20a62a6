import { highlightedHtml } from "../../../client/highlight.ts";
import { type Style, style, theme, unstyled } from "./style.ts";

const SCOPES: Record<string, Style> = {
  keyword: style.keyword,
  name: style.keyword,
  "selector-tag": style.keyword,
  string: style.good,
  regexp: style.good,
  addition: style.good,
  deletion: style.bad,
  number: style.bad,
  literal: style.bad,
  title: style.code,
  type: style.code,
  built_in: style.code,
  attr: style.code,
  attribute: style.code,
  section: style.code,
  comment: style.faint,
  meta: style.faint,
  subst: unstyled,
};

const ENTITIES: Record<string, string> = { "&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&#x27;": "'" };

/** The code's lines, each styled on its own; undefined when the language is not known. */
export function highlight(code: string, name: string): string[] | undefined {
  const html = theme().colours ? highlightedHtml(code, name) : undefined;
  if (html === undefined) return undefined;
  const open: Style[] = [];
  let painted = "";
  for (const [token, scope] of html.matchAll(/<span class="(?:hljs-)?([\w-]+)[^>]*>|<\/span>|\n|[^<\n]+/g)) {
    const current = open.at(-1) ?? unstyled;
    if (scope) open.push(SCOPES[scope] ?? current);
    else if (token === "</span>") open.pop();
    else
      painted += token === "\n" ? token : current(token.replace(/&[#\w]+;/g, (entity) => ENTITIES[entity] ?? entity));
  }
  return painted.split("\n");
}
