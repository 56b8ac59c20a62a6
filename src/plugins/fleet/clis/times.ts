import type { Row } from "./row.ts";
import { type Sight, squash } from "./sight.ts";
import type { Track } from "./track.ts";

/** In milliseconds. */
export const TIMES = {
  /** Between two looks at a screen that keeps changing: while hooks follow the turn, while they do not, and while a verb waits. */
  told: 1000,
  seen: 250,
  eager: 15,
  /** A screen that has shown the input box for this long, unchanged, is believed. */
  calm: 700,
  /** The same, where the program's hooks may yet say that a turn has begun, or have said so. */
  doubt: 3000,
  silence: 20_000,
  /** A screen that the row does not know, unchanged for this long, needs a person. */
  strange: 5000,
  /** A dialog may be half drawn for this long. */
  drawing: 30,
  /** How long a program may take to show that it has had a key. */
  reaction: 2000,
  /** And a paste. */
  showing: 15_000,
};

/** For how long the input box must stand still before the open turn counts as over. */
export function patience(
  { turn, told }: Track,
  { input, interrupted }: Sight,
  { literal }: Row,
  { calm, doubt, silence }: typeof TIMES,
): number {
  // An interrupt before the first word puts the prompt back in the box.
  const returned = input && turn.prompt && squash(input).startsWith(squash(turn.prompt).slice(0, 60));
  if (turn.stopping) return calm;
  // A command that prints nothing leaves its own line at the bottom, and one that does may print anything.
  if (literal && (turn.open === "told" || input)) return Number.POSITIVE_INFINITY;
  if (turn.waiting) return Number.POSITIVE_INFINITY;
  if (turn.open === "seen") return told && !turn.aside ? doubt : calm;
  if (interrupted || returned) return calm;
  // While someone types, a program may hide that it is at work.
  return input ? Number.POSITIVE_INFINITY : silence;
}
