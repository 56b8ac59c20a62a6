import * as jsonc from "jsonc-parser";
import { isUsable } from "../../store/settings-file.ts";

type Hide = (secret: string) => string;

const SECRET_WORD = "(?:key|token|secret|passw(?:or)?d|credentials?|authorization|cookie|webhook)";
const SECRET_KEY = new RegExp(`^(?:env|headers)$|${SECRET_WORD}$`, "i");
/** In commands, arguments, URLs and comments. The group is what stays. */
const IN_TEXT = [
  /(:\/\/[^\s"?]{1,2000}\?)[^\s"]+/g,
  /(:\/\/)[^\s"]+(?=@)/g,
  /(\b(?:Bearer|Basic) )[^\s"'\\]+/g,
  new RegExp(`(${SECRET_WORD}\\\\?"?[ \\t]*[=:][ \\t]*\\\\?["']?)(?!\\[hidden|Bearer |Basic )[^\\s"'\\\\]+`, "gi"),
  new RegExp(`(--[\\w-]{0,40}${SECRET_WORD}(?:"\\s*,\\s*"| +))[^\\s"'\\\\]+`, "gi"),
  /()(?<![\w-])(?=[\w-]*[A-Za-z\d]{20})[\w-]+/g,
];

function inParsed(text: string, hide: Hide): string {
  const edits: jsonc.Edit[] = [];
  const onLiteralValue: jsonc.JSONVisitor["onLiteralValue"] = (value, offset, length, _line, _column, path) => {
    if (path().some((key) => SECRET_KEY.test(String(key))))
      edits.push({ offset, length, content: `"${hide(String(value))}"` });
  };
  // A comment is often a line that was put aside, with nothing to tell where in the file it stood.
  const onComment = (offset: number, length: number): void => {
    const comment = text.slice(offset, offset + length);
    const content = comment.replace(/("[ \t]*:[ \t]*")([^"\n]+)/g, (_, kept, value) => kept + hide(value));
    edits.push({ offset, length, content });
  };
  jsonc.visit(text, { onLiteralValue, onComment }, { allowTrailingComma: true });
  return IN_TEXT.reduce(
    (rest, pattern) => rest.replace(pattern, (found, kept: string) => kept + hide(found.slice(kept.length))),
    jsonc.applyEdits(text, edits),
  );
}

/** Where quotes or brackets are amiss, any value may be a secret. Keys and punctuation are left, to show the mistake. */
const inBroken = (line: string): string =>
  line.replace(/(?<=(?:^|[{,])\s*)("[A-Za-z_$-]{1,40}"\s*:)|[^\s"{}[\],:]+/g, (_, key?: string) => key ?? "…");

/** Versions of one file as they may be shown. Secrets are numbered, so that one that has changed is seen to have. */
export function withoutSecrets(versions: readonly Uint8Array[]): string[] {
  const secrets = new Map<string, number>();
  const hide: Hide = (secret) => {
    if (!secrets.has(secret)) secrets.set(secret, secrets.size + 1);
    return `[hidden ${secrets.get(secret)}]`;
  };
  const texts = versions.map((bytes) => {
    const text = new TextDecoder().decode(bytes).replaceAll("\r\n", "\n");
    return { lines: text.split("\n"), shown: isUsable(jsonc, bytes) ? inParsed(text, hide) : undefined };
  });
  const known = new Map(
    texts.flatMap(({ lines, shown }) => shown?.split("\n").map((line, at) => [lines[at], line] as const) ?? []),
  );
  return texts.map(({ lines, shown }) => shown ?? lines.map((line) => known.get(line) ?? inBroken(line)).join("\n"));
}
