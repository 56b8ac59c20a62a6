import { statSync } from "node:fs";
import { basename, join } from "node:path";
import type { Image } from "../../../protocol/entries.ts";
import { badUsage, HearthError } from "../../../protocol/errors.ts";
import { imageMime, MOST_IMAGE_BYTES } from "../../../protocol/images.ts";
import { privateFolder } from "../terminal/programs.ts";
import { typedPath } from "../text/format.ts";

const IMAGE_NAME = /\.(?:png|jpe?g|gif|webp)\b(?![./]\w)/gi;
/** A pasted log may name any number of files. */
const MOST_NAMES = 100;
const MOST_IMAGES = 10;
const LONGEST_PATH = 1000;
const CLIPBOARD_MS = 5000;

/** The first that is installed and has an image wins. AppleScript prints its bytes as hexadecimal. */
const CLIPBOARDS = [
  ["wl-paste", "--type", "image/png"],
  ["xclip", "-selection", "clipboard", "-target", "image/png", "-out"],
  ["osascript", "-e", "the clipboard as «class PNGf»"],
];

/** The file that some words mean: as they stand, as a shell escapes them, or as a URL. */
function fileOf(words: string, cwd: string): string | undefined {
  try {
    const names = words.startsWith("file://") ? [Bun.fileURLToPath(words)] : [words, words.replace(/\\(.)/g, "$1")];
    return names
      .map((name) => typedPath(cwd, name))
      .find((path) => statSync(path, { throwIfNoEntry: false })?.isFile());
  } catch {
    return undefined;
  }
}

/** A bare path may hold spaces, so every word before an image's ending is tried as its start, the farthest first. */
function namedFiles(text: string, cwd: string): string[] {
  const files = text
    .matchAll(IMAGE_NAME)
    .take(MOST_NAMES)
    .flatMap(({ 0: ending, index }) => {
      const line =
        text
          .slice(Math.max(0, index - LONGEST_PATH), index + ending.length)
          .split("\n")
          .at(-1) ?? "";
      const starts = line.matchAll(/(?<=^|[\s"'`(<@])\S/g);
      return starts
        .flatMap((start) => [fileOf(line.slice(start.index), cwd)].filter((file) => file !== undefined))
        .take(1);
    });
  return [...new Set(files)];
}

/** The images whose paths are in the text. A file that only has the name of one is left to the model. */
export async function imagesIn(text: string, cwd: string): Promise<Image[]> {
  const images: Image[] = [];
  for (const path of namedFiles(text, cwd)) {
    const bytes = await Bun.file(path)
      .slice(0, MOST_IMAGE_BYTES + 1)
      .bytes();
    const mime = imageMime(bytes);
    if (!mime) continue;
    if (bytes.length > MOST_IMAGE_BYTES) throw badUsage(`${basename(path)} is over 5 MiB.`);
    if (images.push({ mime, base64: bytes.toBase64() }) > MOST_IMAGES)
      throw badUsage(`A message takes at most ${MOST_IMAGES} images.`);
  }
  return images;
}

/** Saves the clipboard's image and gives its path. As a path it is part of the draft, and outlives a crash with it. */
export async function saveClipboardImage(): Promise<string> {
  const installed = CLIPBOARDS.filter(([program = ""]) => Bun.which(program));
  if (!installed.length)
    throw new HearthError("not_found", "Pasting an image needs wl-paste or xclip. Its path in the message works too.");
  for (const argv of installed) {
    const { stdout } = Bun.spawn(argv, { stderr: "ignore", timeout: CLIPBOARD_MS });
    const bytes =
      argv[0] === "osascript"
        ? Uint8Array.fromHex(/PNGf(\w+)/.exec(await stdout.text())?.[1] ?? "")
        : await stdout.bytes();
    if (!imageMime(bytes)) continue;
    const path = join(privateFolder(), "pasted.png");
    await Bun.write(path, bytes);
    return path;
  }
  throw new HearthError("not_found", "The clipboard holds no image.");
}
