interface Highlighter {
  getLanguage(name: string): unknown;
  registerLanguage(name: string, grammar: unknown): void;
  highlight(code: string, options: { language: string }): { value: string };
}

/**
 * Grammars by the names that fences give them. `require` runs a module on first use, as `import()` does, but
 * in time for the frame: rows that go to the terminal's scrollback cannot be coloured afterwards.
 */
const GRAMMARS: Record<string, () => unknown> = {
  "bash sh shell zsh": () => require("highlight.js/lib/languages/bash"),
  "c h": () => require("highlight.js/lib/languages/c"),
  "cpp c++ cc hpp": () => require("highlight.js/lib/languages/cpp"),
  "csharp cs c#": () => require("highlight.js/lib/languages/csharp"),
  css: () => require("highlight.js/lib/languages/css"),
  "diff patch": () => require("highlight.js/lib/languages/diff"),
  "dockerfile docker": () => require("highlight.js/lib/languages/dockerfile"),
  "go golang": () => require("highlight.js/lib/languages/go"),
  "ini toml": () => require("highlight.js/lib/languages/ini"),
  java: () => require("highlight.js/lib/languages/java"),
  "json jsonc jsonl": () => require("highlight.js/lib/languages/json"),
  "kotlin kt": () => require("highlight.js/lib/languages/kotlin"),
  lua: () => require("highlight.js/lib/languages/lua"),
  "makefile make": () => require("highlight.js/lib/languages/makefile"),
  php: () => require("highlight.js/lib/languages/php"),
  "python py": () => require("highlight.js/lib/languages/python"),
  "ruby rb": () => require("highlight.js/lib/languages/ruby"),
  "rust rs": () => require("highlight.js/lib/languages/rust"),
  sql: () => require("highlight.js/lib/languages/sql"),
  swift: () => require("highlight.js/lib/languages/swift"),
  "typescript ts tsx javascript js jsx mjs cjs": () => require("highlight.js/lib/languages/typescript"),
  "xml html svg": () => require("highlight.js/lib/languages/xml"),
  "yaml yml": () => require("highlight.js/lib/languages/yaml"),
};

/** A grammar's work grows with the square of a word's length. */
const LONG_WORD = /(?<!\S)\S{1000}/;

/** The code as HTML, escaped and with a span for each scope; undefined when the language is not known, or the code is too dense. */
export function highlightedHtml(code: string, name: string): string | undefined {
  const [language, load] = Object.entries(GRAMMARS).find(([names]) => names.split(" ").includes(name)) ?? [];
  if (!language || !load || LONG_WORD.test(code)) return undefined;
  const highlighter: Highlighter = require("highlight.js/lib/core");
  if (!highlighter.getLanguage(language)) highlighter.registerLanguage(language, load());
  return highlighter.highlight(code, { language }).value;
}
