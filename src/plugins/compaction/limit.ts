import type { Turn } from "../../agent/turn.ts";

const MOST_RESERVED = 16_000;

/** The most tokens that a request may hold; the rest of the window is for the reply. */
export function limitOf({ model, thread }: Turn): number {
  const { window } = model.info;
  const wanted = Math.min(thread.settings.maxTokens ?? 0, window / 3);
  return window - Math.max(wanted, Math.min(MOST_RESERVED, window / 5));
}
