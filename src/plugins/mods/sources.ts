import { readFileSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { attempt } from "../../workspace/look.ts";

const IMPORT = /\b(?:from|import|require)\s*\(?\s*["']([^"']+)["']/g;
const OURS = /^(?:hearth-agent$|node:|bun\b)/;

/** The texts of the file and of those that it imports, by path. `whole` is false when one could not be read. */
export function sourcesOf(file: string): { texts: Map<string, string>; whole: boolean } {
  const files = new Set<string | undefined>([file]);
  const texts = new Map<string, string>();
  for (const path of files) {
    const text = path && attempt(() => (statSync(path).isFile() ? readFileSync(path, "utf8") : undefined));
    if (!path || text === undefined) continue;
    texts.set(path, text);
    for (const [, specifier = ""] of text.matchAll(IMPORT)) {
      if (OURS.test(specifier)) continue;
      files.add(/^[./]/.test(specifier) ? attempt(() => Bun.resolveSync(specifier, dirname(path))) : undefined);
    }
  }
  return { texts, whole: texts.size === files.size };
}
