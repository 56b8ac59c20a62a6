import { claimed } from "../../../protocol/errors.ts";
import type { Display } from "./display.ts";

interface Endings {
  quit(code: number): void;
  crash(error: Error): void;
  /** The process is exiting with the terminal still taken. */
  restore(): void;
}

/** It stays on the streams, since the last writes after a hang-up fail too. */
const ignore = (): void => {};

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
  for (const stream of [process.stdin, process.stdout]) {
    stream.on("error", hangUp);
    if (!stream.listeners("error").includes(ignore)) stream.on("error", ignore);
  }
  process.stdin.on("end", hangUp);
  return {
    [Symbol.dispose]() {
      for (const [event, listener] of listeners) process.off(event, listener);
      for (const stream of [process.stdin, process.stdout]) stream.off("error", hangUp);
      process.stdin.off("end", hangUp);
    },
  };
}
