// What the tabs, the tiles and a terminal's view all say of a member.
import type { JSX } from "preact";
import { stateWord } from "../../../../client/standing.ts";
import type { Member } from "../../../../plugins/fleet/contract.ts";
import { toneOf } from "../shell/fleet.ts";
import { terminalOf } from "./output.ts";

export function State({ member }: { member: Member }): JSX.Element {
  const word = terminalOf(member.terminal)?.life === "unreachable" ? "unreachable" : stateWord(member);
  return <span class={`badge ${toneOf(word)}`}>{word}</span>;
}
