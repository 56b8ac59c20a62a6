import type { JSX } from "preact";
import { cacheText, NEARLY_FULL, placeText, speedText, spentText } from "../../../../client/standing.ts";
import { percent, tokens } from "../../../../protocol/amounts.ts";
import type { Place, WindowUse } from "../../../../protocol/events.ts";
import { printable } from "../../../../protocol/text.ts";
import { Icon } from "../parts/icon.tsx";
import { folderName } from "../parts/paths.ts";
import { session } from "../shell/link.ts";
import { linkTo } from "../shell/route.ts";
import type { Live } from "./live.ts";

/** Until a thread is open and has found its model, all that is known is where it last ran. */
function placeOf(live: Live): Place {
  const { place, options } = live.view;
  const model = live.newest("model");
  if (place && (place.connected || !model)) return place;
  const localOnly = place?.localOnly ?? !!options?.localOnly;
  const away = localOnly ? [] : [...new Set([model?.away ?? [], place?.away ?? []].flat())];
  return { away, via: model?.via, connected: !!model, localOnly };
}

function windowOf(live: Live): Omit<WindowUse, "parts"> | undefined {
  const { window: use, lastStep } = live.view;
  const window = live.newest("model")?.window;
  return use ?? (window && lastStep ? { window, used: lastStep.usage.input + lastStep.usage.output } : undefined);
}

/** The status line. Where the text goes comes first, and is never left out. */
export function Facts({ live, cwd }: { live: Live; cwd: string }): JSX.Element {
  live.frame.value;
  const { view } = live;
  if (!live.recalled) return <div class="talk-facts" />;
  const [place, use] = [placeOf(live), windowOf(live)];
  const readOnly = session.value?.readOnly;
  const folder = (
    <>
      <Icon name="folder" />
      <bdi class="clip">{printable(folderName(cwd))}</bdi>
    </>
  );
  // On a phone, the composer's own show the model and the mode.
  const twice = readOnly || live.info.peek()?.parent ? "" : "on-desk";
  const speed = view.lastStep?.timings?.tokensPerSecond;
  const cost = spentText({ spent: view.spent, place });
  return (
    <div class="talk-facts">
      <span
        class={place.away.length > 0 ? "badge warn" : place.connected && !place.via ? "badge good" : "badge"}
        title="Where this thread's text goes"
      >
        {printable(placeText(place))}
      </span>
      {readOnly ? (
        <span class="talk-folder" title={cwd}>
          {folder}
        </span>
      ) : (
        <a class="talk-folder" href={linkTo("files", "", { cwd })} title={cwd}>
          {folder}
        </a>
      )}
      <span class={view.mode === "build" ? twice : "badge info"}>{view.mode}</span>
      {view.model && (
        <span class={`clip ${twice}`} title={view.model}>
          {printable(view.model.split("/").at(-1) ?? "")}
        </span>
      )}
      {use && (
        <span class={use.used > NEARLY_FULL * use.window ? "badge warn" : undefined} title="Of the model's window">
          {percent(use.used, use.window)} of {tokens(use.window)}
        </span>
      )}
      {cost && <span>{cost}</span>}
      {[cacheText(view), speed && speedText(speed)].map((fact) =>
        fact ? (
          <span key={fact} class="on-desk">
            {fact}
          </span>
        ) : null,
      )}
      {[...view.statuses.values()].map(
        ({ topic, label }) =>
          label && (
            <span key={topic} class="badge info">
              {printable(label)}
            </span>
          ),
      )}
    </div>
  );
}
