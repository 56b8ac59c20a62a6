import Turndown from "turndown";
import { fenced } from "../../protocol/export.ts";

/** As much of the DOM as is used here. */
interface Node {
  nodeName: string;
  textContent: string;
  parentNode: Node;
  firstChild: Node | null;
  childNodes: Node[];
  getAttribute(name: string): string | null;
  matches(selector: string): boolean;
  closest(selector: string): Node | null;
  querySelector(selector: string): Node | null;
}

const UNREAD = `script, style, template, svg, canvas, iframe, nav, select, dialog, [hidden], [aria-hidden=true],
  [role=navigation], [role=banner], [role=contentinfo], [role=search]`;
const INVISIBLE = /(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden)/i;
/** The furniture of a page, unless it belongs to an article. */
const FURNITURE = "header, footer, aside, button";
const MAIN = "main, [role=main]";
const REFRESH = /^[\d.\s]+[;,]\s*url\s*=\s*["']?([^"']+)/i;
const MOST_COLUMNS = 50;

const inline = (text: string): string => text.replace(/\s+/g, " ").trim();

function isUnread(node: Node): boolean {
  if (node.matches(UNREAD) || INVISIBLE.test(node.getAttribute("style") ?? "")) return true;
  return node.matches(FURNITURE) && !node.closest(`${MAIN}, article, section`) && !node.querySelector(`${MAIN}, h1`);
}

/** Whether it is within a main element, or within what is not read. */
function liesAside(node: Node): boolean {
  for (let above = node.parentNode; above.nodeName !== "BODY"; above = above.parentNode)
    if (above.matches(MAIN) || isUnread(above)) return true;
  return false;
}

/** A table that holds other tables, code or headings only lays the page out. */
const isGrid = (table: Node | null): boolean => !!table && !table.querySelector("table, pre, h1, h2, h3");

function codeOf(node: Node): string {
  if (node.nodeName === "#text") return node.textContent;
  if (node.nodeName === "BR") return "\n";
  if (node.nodeName === "BUTTON") return "";
  const code = Array.from(node.childNodes, codeOf).join("");
  // Some pages put each line, or each variant of an example, in an element of its own.
  return node.matches("div, pre > code") && !code.endsWith("\n") ? `${code}\n` : code;
}

function codeBlock(pre: Node): string {
  const classes = [pre.querySelector("code"), pre, pre.parentNode].map((node) => node?.getAttribute("class"));
  const language = /\b(?:language|lang|highlight-source)-([\w+#-]+)/.exec(classes.join(" "))?.[1] ?? "";
  return `\n\n${fenced(codeOf(pre), language)}\n\n`;
}

function addTables(turndown: Turndown): void {
  // Turndown skips the rules for an empty cell, so a row collects what its cells came to.
  const cells = new Map<Node, string>();
  const grids = new Map<Node | null, boolean>();
  const inGrid = (node: Node): boolean => grids.getOrInsertComputed(node.closest("table"), isGrid);
  turndown.addRule("cell", {
    filter: (node: Node) => node.matches("td, th") && inGrid(node),
    replacement(content, node: Node) {
      cells.set(node, inline(content).replaceAll("|", "\\|"));
      return "";
    },
  });
  const headed = new Set<Node | null>();
  turndown.addRule("row", {
    filter: (node: Node) => node.nodeName === "TR" && inGrid(node),
    replacement(_content, node: Node) {
      const row = Array.from(node.childNodes)
        .filter(({ nodeName }) => nodeName === "TD" || nodeName === "TH")
        .flatMap((cell) => {
          const span = Math.min(Number(cell.getAttribute("colspan")) || 1, MOST_COLUMNS);
          return [cells.get(cell) ?? "", ...Array.from({ length: span - 1 }, () => "")];
        });
      const table = node.closest("table");
      const rule = headed.has(table) ? "" : `|${" --- |".repeat(row.length)}\n`;
      headed.add(table);
      return `| ${row.join(" | ")} |\n${rule}`;
    },
  });
  turndown.addRule("rows", { filter: ["thead", "tbody", "tfoot"], replacement: (content) => content });
}

/** What there is to read on a page, without scripts and navigation. Links are made absolute when it has a `url`. */
export function htmlToMarkdown(html: string, url?: string): string {
  const turndown = new Turndown({ headingStyle: "atx", bulletListMarker: "-", hr: "---", br: "" });
  // A model reads this, and `snake\_case` is another name to it.
  turndown.escape = (text) => text;
  let base = url;
  let title = "";
  const mains: string[] = [];
  const rule = (selector: string, replacement: (content: string, node: Node) => string): void =>
    void turndown.addRule(selector, { filter: (node: Node) => node.matches(selector), replacement });
  const absolute = (link: string): string => URL.parse(link, base)?.href ?? link;

  // Of two rules that fit, the later one is used.
  addTables(turndown);
  rule("pre", (_content, node) => codeBlock(node));
  rule("img", (_content, node) => inline(node.getAttribute("alt") ?? "").replace(/.+/, "[image: $&]"));
  rule("a", (content, node) => {
    const link = node.getAttribute("href")?.trim() ?? "";
    if (link.startsWith("#") && /^[#¶§]$/.test(content.trim())) return "";
    const leadsNowhere = /^(?:#|javascript:|data:|$)/i.test(link);
    return leadsNowhere || !content.trim() ? content : `[${inline(content)}](${absolute(link)})`;
  });
  rule("base[href]", (_content, node) => {
    base = absolute(node.getAttribute("href") ?? "");
    return "";
  });
  rule("title", (content, node) => {
    if (!node.closest("svg")) title ||= inline(content);
    return "";
  });
  rule("meta[http-equiv]", (_content, node) => {
    const link = REFRESH.exec(node.getAttribute("content") ?? "")?.[1];
    return link ? `\n\nThis page leads on to ${absolute(link)}\n\n` : "";
  });
  rule(MAIN, (content, node) => {
    if (!liesAside(node)) mains.push(content.trim());
    return `\n\n${content}\n\n`;
  });
  turndown.addRule("unread", { filter: isUnread, replacement: () => "" });

  const whole = turndown.turndown(html);
  const body = mains.filter(Boolean).join("\n\n") || whole;
  return title && !body.startsWith("# ") ? `# ${title}\n\n${body}`.trim() : body;
}
