import { resolve } from "node:path";
import type { Thread } from "../../agent/thread.ts";
import { anchorPath } from "../../sdk/paths.ts";
import { disk } from "../../workspace/disk.ts";

const FILE_NAME = /^(?!tools\.|\/\/)(?=.*(?:\w\/\w|\w\.[a-z]{1,4}$))(?=.*[a-z])[\w./-]{1,200}$/;

/**
 * Small models take `source` for the name of a source file. That becomes the program that reads it,
 * which stands in the history as their own, and so shows them how the next one is written.
 */
export function meantBy(source: string, thread: Thread): string {
  if (!FILE_NAME.test(source.trim())) return source;
  const { path } = anchorPath({ path: source.trim() }, thread);
  // `Math.PI/2` has the look of a path too.
  if (path.replace(/\..*/, "") in globalThis && !disk.kind(resolve(thread.cwd, path))) return source;
  return `return (await tools.read({path: ${JSON.stringify(path)}})).text`;
}
