import type { JSX } from "preact";
import { stateWord } from "../../../../client/standing.ts";
import type { Member } from "../../../../plugins/fleet/contract.ts";

export function Dot({ member }: { member: Member }): JSX.Element {
  return <span class={`dot ${member.failed ? "failed" : member.state}`} role="img" aria-label={stateWord(member)} />;
}
