/** The more tiles are busy, the less often each is drawn, and a frame's work stays the same. */
const TILES_A_FRAME = 2;

const waiting: (() => void)[] = [];

function frame(): void {
  const due = waiting.splice(0, TILES_A_FRAME);
  if (waiting.length > 0) requestAnimationFrame(frame);
  for (const draw of due) draw();
}

/** Draws in a coming frame, in turn with the others. A hidden page has no frames, so there it waits. */
export function turn(draw: () => unknown): Promise<void> {
  return new Promise((drawn) => {
    const take = (): void => {
      drawn();
      draw();
    };
    if (waiting.push(take) === 1) requestAnimationFrame(frame);
  });
}
