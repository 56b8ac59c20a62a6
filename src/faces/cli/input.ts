import { fstatSync, readFileSync } from "node:fs";
import { badUsage, toFailure } from "../../protocol/errors.ts";
import { report } from "./print.ts";

const MOST_BYTES = 16 * 1024 * 1024;
/** A shell's pipe often has a slow program behind it. A socket comes from a parent that writes at once or never. */
const SILENCE_MS = { pipe: 3000, socket: 300 };

/** A file that a flag names. */
export function readNamedFile(flag: string, path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    const { code, message } = toFailure(error);
    throw badUsage(`${flag}: ${code === "enoent" ? `there is no file ${path}` : `cannot read ${path} (${message})`}.`);
  }
}

/** All of standard input when it is piped. Unless it is `required`, one that stays silent is given up on. */
export async function readPipedInput(required: boolean): Promise<string> {
  const stat = fstatSync(0);
  if (stat.isCharacterDevice() || stat.isDirectory()) return "";
  const reader = Bun.stdin.stream().getReader();
  const patience = stat.isSocket() ? SILENCE_MS.socket : SILENCE_MS.pipe;
  let read = await Promise.race([reader.read(), ...(required || stat.isFile() ? [] : [Bun.sleep(patience)])]);
  if (!read)
    report(
      `hearth: standard input stayed silent for ${patience / 1000} s and is not used. End the prompt with - to wait for it.`,
    );
  const parts: Uint8Array[] = [];
  // Input that has begun is read to its end, since a build's output may pause for long.
  const remark = setTimeout(report, SILENCE_MS.pipe, "hearth: waiting for standard input to end.");
  for (let size = 0; read && !read.done; read = await reader.read()) {
    size += read.value.length;
    if (size > MOST_BYTES) throw badUsage("Standard input is over 16 MiB. Put it in a file and name the file instead.");
    parts.push(read.value);
  }
  clearTimeout(remark);
  return new TextDecoder().decode(Buffer.concat(parts));
}
