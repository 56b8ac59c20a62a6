// What every face says of a thread that it has opened.
import type { Opened } from "../protocol/methods.ts";
import { oneLine } from "../protocol/text.ts";

/** Undefined when no call is in doubt. */
export function unresolvedText({ unresolved }: Opened): string | undefined {
  const calls = unresolved.map(({ call }) => oneLine(`${call.tool} ${call.title}`, 60)).join(", ");
  return calls ? `Hearth ended during ${calls}. Check what happened, then record it with /resolve.` : undefined;
}

/** For a file that the user has trusted and that is still untrusted. */
export const changedText = (file: string): string => `${file} changed while you read it, so it is not used.`;
