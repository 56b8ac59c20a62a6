import { signal } from "@preact/signals";
import type { Terminal as Emulator } from "@xterm/xterm";
import type { Terminal } from "../../../../plugins/terminals/contract.ts";
import { useTask } from "../parts/effects.ts";
import { host, persist } from "../shell/link.ts";

/** A call cannot be taken back, so this is also how long one may outlast its view. */
const WAIT_SECONDS = 20;

const terminals = signal<Terminal[] | undefined>(undefined);

async function watch(stop: AbortSignal): Promise<void> {
  for (let after: string | undefined; ; ) {
    const now = await persist(() => host.call("terminal.watch", { after, seconds: WAIT_SECONDS }), stop);
    if (now.version !== after && !stop.aborted) terminals.value = now.terminals;
    after = now.version;
  }
}

/** Keeps what `terminalOf` gives current, for as long as the component is shown. */
export function useTerminals(): void {
  // What fails here fails for the output too, and is told there.
  useTask((stop) => watch(stop).catch(() => {}));
}

export const terminalOf = (id: string | undefined): Terminal | undefined =>
  terminals.value?.find((terminal) => terminal.id === id);

/**
 * Writes a terminal's output to an emulator until it has ended. The next bytes are asked for only once the last are
 * parsed and `shown` has resolved, so nothing piles up here: a reader that falls far behind gets a fresh drawing.
 */
export async function follow(
  terminal: string,
  emulator: Emulator,
  shown: () => unknown,
  stop: AbortSignal,
): Promise<void> {
  for (let after: string | undefined, ended = false; !ended; ) {
    const output = await persist(() => host.call("terminal.output", { terminal, after, seconds: WAIT_SECONDS }), stop);
    stop.throwIfAborted();
    if (output.reset) emulator.resize(output.reset.columns, output.reset.rows);
    if (output.base64) {
      const text = atob(output.base64);
      const bytes = new Uint8Array(text.length);
      for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
      await new Promise<void>((parsed) => emulator.write(bytes, parsed));
      stop.throwIfAborted();
      await shown();
    }
    after = output.next;
    ended = !!output.ended;
  }
}
