/** How much exact repetition is a fault. Answers and files may repeat on purpose, so they are allowed more. */
const LIMITS = {
  reasoning: { chars: 1500, times: 4 },
  text: { chars: 4000, times: 8 },
  calling: { chars: 24_000, times: 16 },
};
const KEPT_CHARS = 48_000;
const PROBE_CHARS = 48;
const CHECK_EVERY_CHARS = 500;
/** A unit may hold its own ending several times, so several distances are tried. */
const MOST_DISTANCES = 16;

/** Whether the text ends in one unit that is repeated over at least `chars` characters and `times` times. */
function endsInRepetition(text: string, { chars, times }: { chars: number; times: number }): boolean {
  const probeAt = text.length - PROBE_CHARS;
  const probe = text.slice(probeAt);
  let at = probeAt;
  for (let tried = 0; tried < MOST_DISTANCES && at > 0; tried++) {
    at = text.lastIndexOf(probe, at - 1);
    const unit = probeAt - at;
    const span = Math.max(chars, unit * times);
    if (at < 0 || span > text.length) return false;
    if (text.endsWith(text.slice(-span, -unit))) return true;
  }
  return false;
}

/** Returns a function that is fed one reply piece by piece, and answers true once it has fallen into repetition. */
export function repetitionWatch(): (kind: keyof typeof LIMITS, piece: string) => boolean {
  const tails = { reasoning: "", text: "", calling: "" };
  let unchecked = 0;
  return (kind, piece) => {
    tails[kind] += piece;
    unchecked += piece.length;
    if (unchecked < CHECK_EVERY_CHARS) return false;
    unchecked = 0;
    tails[kind] = tails[kind].slice(-KEPT_CHARS);
    return endsInRepetition(tails[kind], LIMITS[kind]);
  };
}
