import { useEffect, useState } from "preact/hooks";

/** An effect whose listeners and calls end by a signal, when `inputs` change or the component goes. */
export function useTask(start: (stop: AbortSignal) => unknown, inputs: readonly unknown[] = []): void {
  useEffect(() => {
    const stop = new AbortController();
    start(stop.signal);
    return () => stop.abort();
  }, inputs);
}

/** `tick` is the one of the first drawing. */
export function useInterval(ms: number, tick: () => unknown): void {
  useEffect(() => {
    const timer = setInterval(tick, ms);
    return () => clearInterval(timer);
  }, []);
}

/** The text as it was when the typing last paused for that long. */
export function usePaused(typed: string, ms: number): string {
  const [text, setText] = useState(typed);
  useEffect(() => {
    const timer = setTimeout(setText, ms, typed);
    return () => clearTimeout(timer);
  }, [typed]);
  return text;
}
