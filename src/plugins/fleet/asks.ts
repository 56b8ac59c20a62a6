import { HearthError } from "../../protocol/errors.ts";
import type { Host, ParamsOf } from "../../protocol/methods.ts";
import { oneLine } from "../../protocol/text.ts";
import type { Ask } from "./contract.ts";
import { USER } from "./names.ts";
import { mayAnswer } from "./rights.ts";
import type { Caller, Roster } from "./roster.ts";
import type { Seat } from "./seat.ts";
import { answerFrom } from "./thread-asks.ts";

/** What members wait to have answered, and who may. */
export class Asks {
  private readonly answering = new Set<string>();

  constructor(
    private readonly roster: Roster,
    private readonly host: Host,
  ) {}

  /** Oldest first. */
  all(): Ask[] {
    return this.roster.members.flatMap(({ asks }) => asks).sort((a, b) => a.since - b.since);
  }

  async of(caller: Caller): Promise<Ask[]> {
    const asks = this.all();
    const mine = await Promise.all(asks.map((ask) => this.isFor(caller, ask)));
    return asks.filter((_, index) => mine[index]);
  }

  private async isFor(caller: Caller, ask: Ask): Promise<boolean> {
    return !caller || mayAnswer(this.host, caller, this.roster.byId(ask.member) as Seat, ask);
  }

  async answer({ as: _, ...answer }: ParamsOf<"fleet.answer">, caller: Caller): Promise<void> {
    const ask = this.all().find(({ id }) => id === answer.ask);
    if (!ask || this.answering.has(ask.id))
      throw new HearthError(
        "not_open",
        `The ask "${oneLine(answer.ask, 60)}" is not open: it was answered, or is over.`,
      );
    const seat = this.roster.byId(ask.member) as Seat;
    if (caller) await this.requireRight(caller, ask, answer);
    if (this.answering.has(ask.id)) throw new HearthError("not_open", "That ask has just been answered.");
    this.answering.add(ask.id);
    try {
      await (await seat.reach()).answer({ ...answer, by: caller?.row.name });
    } finally {
      this.answering.delete(ask.id);
    }
    const how = answer.option ?? answer.decision;
    this.roster.signal(seat.row, "answered", `${caller?.row.name ?? USER} answered ${ask.title}: ${how}`);
  }

  private async requireRight(caller: Seat, ask: Ask, answer: ParamsOf<"fleet.answer">): Promise<void> {
    if (!ask.question || !(await this.isFor(caller, ask))) {
      const why = "An agent answers only its own children, and only for a call that it could make unasked.";
      throw new HearthError("forbidden", `That is for the user to answer. ${why}`);
    }
    const { decision, args } = answerFrom(ask.question, answer);
    if (args || (decision !== "once" && decision !== "no"))
      throw new HearthError("forbidden", "Only the user can grant more than this one call. Answer Yes or No.");
  }
}
