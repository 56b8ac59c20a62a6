import type { Host, ResultOf } from "../protocol/methods.ts";
import { pause } from "../protocol/waiting.ts";

export type Member = ResultOf<"fleet.list">[number];
export type Signal = ResultOf<"fleet.signals">[number];

const LONG_POLL_SECONDS = 3600;
const AFTER_FAILURE_MS = 5000;
const PAGE = 500;

/** Does a step that waits, again and again until the signal aborts. One that fails is tried anew after a while. */
async function repeat(signal: AbortSignal, step: () => Promise<void>): Promise<void> {
  while (!signal.aborted) await step().catch(() => pause(AFTER_FAILURE_MS, signal).catch(() => {}));
}

/** Gives the members as they are, and after each change, until the signal aborts. */
export function followFleet(host: Host, signal: AbortSignal, changed: (members: Member[]) => unknown): Promise<void> {
  let after: string | undefined;
  return repeat(signal, async () => {
    const { version, members } = await host.call("fleet.watch", { after, seconds: LONG_POLL_SECONDS }, signal);
    if (!signal.aborted) await changed(members);
    after = version;
  });
}

/** All stored signals from a sequence number or a time on. */
export async function signalsFrom(host: Host, from: { after?: number; since?: number }): Promise<Signal[]> {
  const all: Signal[] = [];
  for (;;) {
    const page = await host.call("fleet.signals", { ...from, after: all.at(-1)?.seq ?? from.after, limit: PAGE });
    all.push(...page);
    if (page.length < PAGE) return all;
  }
}

export const newestSignal = async (host: Host): Promise<number> =>
  (await host.call("fleet.signals", { newest: true, limit: 1 }))[0]?.seq ?? 0;

/** Calls `changed` once with nothing, and then with the new signals, until the signal aborts. */
export function followSignals(host: Host, signal: AbortSignal, changed: (news?: Signal[]) => void): Promise<void> {
  let after: number | undefined;
  return repeat(signal, async () => {
    if (after === undefined) {
      after = await newestSignal(host);
      changed();
    }
    const news = await host.call("fleet.signals", { after, limit: PAGE, seconds: LONG_POLL_SECONDS }, signal);
    after = news.at(-1)?.seq ?? after;
    changed(news);
  });
}

/** Tells of which members there is news, for as long as that is wanted. With no ids, it may be of any. */
export class Following {
  private current?: AbortController;

  constructor(
    private readonly host: Host,
    private readonly ending: AbortSignal,
    private readonly changed: (ids?: string[]) => void,
  ) {}

  want(wanted: boolean): void {
    if (wanted === !!this.current) return;
    this.current?.abort();
    this.current = wanted ? new AbortController() : undefined;
    if (!this.current) return;
    const signal = AbortSignal.any([this.ending, this.current.signal]);
    let known = new Map<string, Member>();
    void followFleet(this.host, signal, (members) => {
      const [before, now] = [known, new Map(members.map((member) => [member.id, member]))];
      known = now;
      this.changed([...before.keys(), ...now.keys()].filter((id) => !Bun.deepEquals(before.get(id), now.get(id))));
    });
    void followSignals(this.host, signal, (news) => this.changed(news?.map(({ member }) => member)));
  }
}
