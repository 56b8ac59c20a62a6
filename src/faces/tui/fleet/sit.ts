import type { FleetStart } from "../../../client/start.ts";
import type { Member } from "../../../plugins/fleet/contract.ts";
import { HearthError } from "../../../protocol/errors.ts";
import type { Host } from "../../../protocol/methods.ts";
import { safeLine } from "../text/rows.ts";
import { DrawingFilter, PLAIN } from "./drawing.ts";
import { POLL_SECONDS } from "./feed.ts";

/** Ctrl+]. */
const LEAVE = 0x1d;

const within = (size: number): number => Math.max(2, Math.min(1000, size));

/** Connects this terminal to that one, until the user leaves or its program ends. */
async function sit(host: Host, terminal: string, name: string): Promise<void> {
  const { stdin, stdout } = process;
  const { promise: left, resolve, reject } = Promise.withResolvers<void>();
  const leave = (): void => resolve();
  let filter = new DrawingFilter();
  let sitting = true;
  let typed: Promise<unknown> = Promise.resolve();
  const type = (chunk: Buffer | string): void => {
    const bytes = Buffer.from(chunk);
    const end = bytes.indexOf(LEAVE);
    const base64 = bytes.subarray(0, end < 0 ? undefined : end).toString("base64");
    if (base64) typed = typed.then(() => host.call("terminal.type", { terminal, base64 })).catch(reject);
    if (end >= 0) typed.then(leave);
  };
  const resize = (): Promise<unknown> =>
    host
      .call("terminal.resize", { terminal, columns: within(stdout.columns), rows: within(stdout.rows) })
      .catch(reject);
  const plain = (): string => (filter.alternate ? "\x1b[?1049l" : "") + PLAIN;
  const show = async (): Promise<void> => {
    await resize();
    for (let after: string | undefined; sitting; ) {
      const output = await host.call("terminal.output", { terminal, after, seconds: POLL_SECONDS });
      if (!sitting) return;
      if (output.reset) {
        // What the user's terminal showed goes up into its scrollback.
        stdout.write(`${plain()}${after === undefined ? "\n".repeat(stdout.rows) : ""}\x1b[H\x1b[J`);
        filter = new DrawingFilter();
      }
      stdout.write(filter.pass(Buffer.from(output.base64, "base64")));
      if (output.ended) return;
      after = output.next;
    }
  };
  stdin.setRawMode(true).on("data", type).on("end", leave).resume();
  stdout
    .on("resize", resize)
    .write(`\x1b[22;0t\x1b]2;${name} · Ctrl+] leaves\x07In ${name}. Ctrl+] leaves it running.\r\n`);
  process.on("SIGTERM", leave);
  show().then(leave, reject);
  try {
    await left;
  } finally {
    sitting = false;
    process.off("SIGTERM", leave);
    stdin.off("data", type).off("end", leave).setRawMode(false).pause();
    stdout.off("resize", resize).write(`${plain()}\x1b[23;0t\x1b[${stdout.rows};1H\r\n`);
  }
}

/** Gives the exit code. */
export async function attach(host: Host, member: Member, { openThread }: FleetStart): Promise<number> {
  const { thread, terminal, name, state, restorable } = member;
  if (!terminal) return openThread(thread ?? member.id);
  const advice = restorable
    ? `Bring it back with: hearth fleet restore ${name}`
    : `See its screen with: hearth fleet read ${name}`;
  if (state === "exited") throw new HearthError("exited", `${name} has exited. ${advice}`);
  await sit(host, terminal, safeLine(name));
  return 0;
}
