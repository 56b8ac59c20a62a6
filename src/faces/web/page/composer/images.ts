import type { Image } from "../../../../protocol/entries.ts";
import { badUsage } from "../../../../protocol/errors.ts";
import { attempt } from "../parts/toasts.tsx";
import { connection } from "../shell/link.ts";
import type { Draft } from "./draft.ts";
import { callOpen } from "./opening.ts";

const MOST_IMAGES = 10;
/** Models see no more than this, and a phone's link is slow. */
const LONGEST_SIDE = 2048;
/** Ten of them fit in a request. */
const MOST_BASE64 = 3_000_000;

/** Drawn anew: engines ignore a photo's note of its orientation, and the place where it was taken is left behind. */
async function imageFrom(file: File): Promise<Image> {
  const bitmap = await createImageBitmap(file).catch(() => {
    throw badUsage(`${file.name} is not an image that this browser can read.`);
  });
  const scale = Math.min(1, LONGEST_SIDE / Math.max(bitmap.width, bitmap.height));
  const canvas = document.createElement("canvas");
  canvas.width = Math.max(1, Math.round(bitmap.width * scale));
  canvas.height = Math.max(1, Math.round(bitmap.height * scale));
  const pen = canvas.getContext("2d") as CanvasRenderingContext2D;
  Object.assign(pen, { fillStyle: "white", imageSmoothingQuality: "high" });
  pen.fillRect(0, 0, canvas.width, canvas.height);
  pen.drawImage(bitmap, 0, 0, canvas.width, canvas.height);
  bitmap.close();
  // A screenshot stays sharp as a PNG.
  const qualities = [...(file.type === "image/jpeg" ? [] : [undefined]), 0.85, 0.6, 0.3];
  for (const quality of qualities) {
    const mime = quality ? "image/jpeg" : "image/png";
    const [, base64 = ""] = canvas.toDataURL(mime, quality).split(",");
    if (base64.length <= MOST_BASE64) return { mime, base64 };
  }
  throw badUsage(`${file.name} is too large, even scaled down.`);
}

export function attach(draft: Draft, files: Iterable<File>): void {
  for (const file of files) {
    const add = async (): Promise<void> => {
      if (draft.content.peek().images.length >= MOST_IMAGES)
        throw badUsage(`A message takes at most ${MOST_IMAGES} images.`);
      const image = await imageFrom(file);
      draft.set({ images: [...draft.content.peek().images, image] });
    };
    attempt(draft.inOrder(add));
  }
}

/** Why the thread's model cannot be sent images. Where no model can be reached, the turn says so and keeps the message. */
export async function blindness(thread: string): Promise<string | undefined> {
  if (connection.peek() === "unreachable") return undefined;
  const model = await callOpen("thread.connect", { thread }).catch(() => undefined);
  return model?.vision === false ? `${model.id} cannot see images. Choose another model, or remove them.` : undefined;
}
