import { badUsage } from "../../protocol/errors.ts";
import type { ParamsOf } from "../../protocol/methods.ts";
import type { Clock } from "../../sdk/clock.ts";
import { Following, newestSignal } from "../../sdk/fleet-following.ts";
import type { PluginContext } from "../../sdk/plugin.ts";
import { shortId } from "../../store/ids.ts";
import { KEEPS, type Keeping } from "./contract.ts";
import type { Keep } from "./keep-state.ts";
import { Keeper } from "./keeper.ts";

const USUAL_HOURS = 8;
const MOST_HOURS = 168;
const USUAL_PATIENCE = 3;
const MOST_CHARS = 16_000;

const shown = ({ member, name, prompt, afterLimit, trim, paused }: Keep): Keeping =>
  structuredClone({ member, name, prompt, afterLimit, trim, paused });

function check({ prompt, seconds, patience, afterLimit, trim }: ParamsOf<"unattended.keep">): void {
  if (prompt === undefined && (seconds || patience)) throw badUsage("A time cap and a patience need a prompt.");
  if (prompt === undefined && !afterLimit && !trim)
    throw badUsage("Say what to do: give a prompt, --after-limit, --compact-at or --clear-at.");
  if (prompt?.trim() === "" || (prompt?.length ?? 0) > MOST_CHARS)
    throw badUsage(`A prompt has 1 to ${MOST_CHARS} characters.`);
  if ((seconds ?? 0) > MOST_HOURS * 3600) throw badUsage(`Re-prompting can last ${MOST_HOURS} hours at most.`);
}

/** All members that are kept going. The fleet is followed only while there is one. */
export class Keeps {
  private readonly keepers = new Map<string, Keeper>();
  private readonly following: Following;

  constructor(
    private readonly context: PluginContext,
    private readonly clock: Clock,
    private readonly ending: AbortSignal,
    stored: Record<string, Keep> = {},
  ) {
    this.following = new Following(context.host, ending, (ids) => {
      for (const id of ids ?? this.keepers.keys()) void this.keepers.get(id)?.stepper.poke();
    });
    for (const keep of Object.values(stored)) this.run(keep);
  }

  private async store(member: string, keep?: Keep): Promise<void> {
    if (!keep) this.keepers.delete(member);
    this.following.want(this.keepers.size > 0);
    await this.context.storage.update<Record<string, Keep | undefined> | undefined>(KEEPS, (all) => {
      const changed = { ...all, [member]: keep };
      return Object.values(changed).some(Boolean) ? changed : undefined;
    });
  }

  private run(keep: Keep): Keeper {
    const keeper = new Keeper(keep, this.context, this.clock, this.ending, (now) => this.store(keep.member, now));
    this.keepers.get(keep.member)?.end();
    this.keepers.set(keep.member, keeper);
    this.following.want(this.keepers.size > 0);
    return keeper;
  }

  list(): Keeping[] {
    return [...this.keepers.values()].map(({ keep }) => shown(keep));
  }

  async keep(params: ParamsOf<"unattended.keep">): Promise<Keeping> {
    check(params);
    const { prompt: text, seconds = USUAL_HOURS * 3600, patience = USUAL_PATIENCE, afterLimit, trim } = params;
    const cursor = await newestSignal(this.context.host);
    const { id, name, state, guest } = await this.context.host.call("fleet.find", { member: params.member });
    if (state === "exited") throw badUsage(`${name} has exited.`);
    if (guest === "subagent") throw badUsage(`${name} is a subagent. Keep its parent going instead.`);
    const now = this.clock.now();
    const keep: Keep = {
      ...{ id: shortId(10), member: id, name, afterLimit, trim, cursor, contents: [] },
      prompt: text === undefined ? undefined : { text, until: now + seconds * 1000, patience },
      turn: { seq: 0, time: now },
      streaks: { failed: 0, limited: 0, same: 0, unchanged: 0 },
    };
    const { stepper } = this.run(keep);
    await this.store(id, keep);
    void stepper.poke();
    return shown(keep);
  }

  async release(name: string): Promise<void> {
    const member = await this.context.host.call("fleet.find", { member: name });
    const keeper = this.keepers.get(member.id);
    if (!keeper) throw badUsage(`${member.name} is not kept going.`);
    keeper.end();
    await this.store(member.id);
  }
}
