import { effect, type Signal, signal } from "@preact/signals";

/** A value that this browser keeps, and that its other tabs follow. Undefined removes it. */
export function stored<Value>(name: string, initial: Value): Signal<Value> {
  const key = `hearth:${name}`;
  const read = (): Value => JSON.parse(localStorage.getItem(key) ?? "null") ?? initial;
  const kept = signal(read());
  effect(() => {
    if (kept.value === undefined) localStorage.removeItem(key);
    else localStorage.setItem(key, JSON.stringify(kept.value));
  });
  window.addEventListener("storage", (event) => {
    if (event.key === key) kept.value = read();
  });
  return kept;
}
