import { claimed } from "../../../protocol/errors.ts";
import type { Display } from "./display.ts";

interface Endings {
  quit(code: number): void;
  crash(error: Error): void;
  /** The process is exiting with the terminal still taken. */
  restore(): void;
}

/** Listens for all that ends a face which has the terminal. */
export function watchEndings(display: Display, { quit, crash, restore }: Endings): Disposable {
  const uncaught = (error: Error): unknown => claimed.has(error) || crash(error);
  const listeners = Object.entries({
    // While a pager has the terminal, Ctrl+C is meant for it.
    SIGINT: () => display.active && quit(130),
    SIGTERM: () => quit(143),
    SIGHUP: () => quit(129),
    uncaughtException: uncaught,
    unhandledRejection: uncaught,
    exit: restore,
  });
  const hangUp = (): void => quit(129);
  for (const [event, listener] of listeners) process.on(event, listener);
  // These two stay, since a write after the hang-up fails too.
  for (const stream of [process.stdin, process.stdout]) stream.on("error", hangUp);
  process.stdin.on("end", hangUp);
  return {
    [Symbol.dispose]() {
      for (const [event, listener] of listeners) process.off(event, listener);
      process.stdin.off("end", hangUp);
    },
  };
}
