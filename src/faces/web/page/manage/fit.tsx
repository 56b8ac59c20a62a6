import type { JSX } from "preact";
import type { FittedModel } from "../../../../plugins/models/contract.ts";
import { percent, tokens } from "../../../../protocol/amounts.ts";
import { size } from "../../../../protocol/text.ts";
import { Badge, type Look } from "./parts.tsx";

const VERDICTS: Record<FittedModel["verdict"], [words: string, look: Look]> = {
  good: ["Fits", "good"],
  tight: ["Tight", "warn"],
  spills: ["Partly on the CPU", "warn"],
  no: ["Does not fit", "bad"],
};

/** What a model needs, against the room that there is. A mark stands where the room ends. */
export function FitBar({ model, room }: { model: FittedModel; room: number }): JSX.Element {
  const { need, verdict, window, reason } = model;
  const [words, look] = VERDICTS[verdict];
  const whole = Math.max(room, need.total);
  const parts = `Weights ${size(need.weights)}, cache ${size(need.cache)}, overhead ${size(need.overhead)}.`;
  // The disk may be what is short, which the figures of memory would not show.
  const figures =
    verdict === "no" && need.total <= room
      ? reason
      : `about ${size(need.total)} of ${size(room)}, with a window of ${tokens(window)}`;
  return (
    <div class="manage-fit">
      <div class={`manage-meter ${look}`} role="img" aria-label={`${reason} ${parts}`} title={parts}>
        <span style={{ width: percent(need.weights, whole) }} />
        <span class="light" style={{ width: percent(need.total - need.weights, whole) }} />
        {need.total > room && <i style={{ left: percent(room, whole) }} />}
      </div>
      <p class="row small faint">
        <Badge look={look}>{words}</Badge>
        {figures}
      </p>
    </div>
  );
}
