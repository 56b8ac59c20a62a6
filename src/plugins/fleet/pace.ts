import { pause } from "../../protocol/waiting.ts";

const FEW = 100;
const MS_EACH = 0.2;

/**
 * Goes before a loop's next look at all members. With a look for every change, the work would grow with the square of
 * their number. This way it takes the same share of the time however many there are, and few are seen at once.
 */
export async function pace(members: number, signal: AbortSignal, mostSeconds = Infinity): Promise<void> {
  if (members > FEW) await pause(Math.min(members * MS_EACH, mostSeconds * 1000), signal);
}
