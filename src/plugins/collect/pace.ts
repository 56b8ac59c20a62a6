const SLICE_MS = 4;

/** Visits items until `visit` gives false, with gaps in which the screen is drawn, pipes are read and Esc is heard. */
export async function paced<Item>(
  items: Iterable<Item>,
  signal: AbortSignal,
  visit: (item: Item) => unknown,
): Promise<void> {
  let until = performance.now() + SLICE_MS;
  for (const item of items) {
    if (visit(item) === false) return;
    if (performance.now() < until) continue;
    await new Promise(setImmediate);
    signal.throwIfAborted();
    until = performance.now() + SLICE_MS;
  }
}
