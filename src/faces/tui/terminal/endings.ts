import { claimed } from "../../../protocol/errors.ts";
import type { Display } from "./display.ts";

interface Endings extends Disposable {
  /** With the exit code. It rejects at a crash. */
  ended: Promise<number>;
  quit(code: number): void;
  crash(error: unknown): void;
}

/** It stays on the streams, since the last writes after a hang-up fail too. */
const ignore = (): void => {};

/** Listens for all that ends a face which has the terminal. However it ends, the terminal is given back. */
export function watchEndings(display: Display, farewell = (): string => ""): Endings {
  const { promise: ended, resolve: quit, reject: crash } = Promise.withResolvers<number>();
  const restore = (): void => {
    try {
      display.stop();
      process.stdout.write(farewell());
    } catch {
      // After a hang-up there is no terminal to restore.
    }
  };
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
    ended,
    quit,
    crash,
    [Symbol.dispose]() {
      restore();
      for (const [event, listener] of listeners) process.off(event, listener);
      for (const stream of [process.stdin, process.stdout]) stream.off("error", hangUp);
      process.stdin.off("end", hangUp);
    },
  };
}
