import type { JSX } from "preact";
import { Dialog, showDialog } from "../parts/dialog.tsx";
import { Empty, Failed, Loading } from "../parts/states.tsx";
import { useActions } from "../shell/actions.ts";
import { fleet, fleetFailure } from "../shell/fleet.ts";
import { linkTo } from "../shell/route.ts";
import { State } from "./member.tsx";
import { placed, show } from "./order.ts";
import { useTerminals } from "./output.ts";
import { Tile } from "./tile.tsx";
import "./tiles.css";

function Choice({ close }: { close(): void }): JSX.Element {
  const all = placed.value.map(({ member }) => member.id);
  return (
    <Dialog title="Tiles to show" onClose={close}>
      <div class="tile-choices">
        {placed.value.map(({ member, shown }) => (
          <label key={member.id} class="row">
            <input type="checkbox" checked={shown} onChange={() => show([member.id], !shown)} />
            <bdi class="clip">{member.name}</bdi>
            <span class="grow clip faint small">{member.guest === "subagent" ? "subagent" : member.cli}</span>
            <State member={member} />
          </label>
        ))}
      </div>
      <div class="dialog-actions">
        <button type="button" class="button" onClick={() => show(all, false)}>
          None
        </button>
        <button type="button" class="button" onClick={() => show(all, true)}>
          All
        </button>
        <button type="button" class="button primary" onClick={close}>
          Done
        </button>
      </div>
    </Dialog>
  );
}

const choose = (): unknown => showDialog((close) => <Choice close={() => close()} />);

function Grid(): JSX.Element {
  const members = placed.value.flatMap(({ member, shown }) => (shown ? member : []));
  if (fleetFailure.value) return <Failed failure={fleetFailure.value} retry={() => location.reload()} />;
  if (!fleet.value) return <Loading />;
  if (placed.value.length === 0)
    return (
      <Empty icon="tiles" title="Nothing is running">
        <p>Threads and terminals appear here side by side, live.</p>
        <a href={linkTo("")}>Start one from Home</a>
      </Empty>
    );
  if (members.length === 0) return <Empty icon="tiles" title="All tiles are hidden" />;
  return (
    <ul class="tiles" aria-label="Tiles" style={{ "--across": Math.ceil(Math.sqrt(members.length)) }}>
      {members.map((member) => (
        <Tile key={member.id} member={member} />
      ))}
    </ul>
  );
}

export default function Tiles(): JSX.Element {
  useTerminals();
  const all = placed.value;
  const hidden = all.filter(({ shown }) => !shown).length;
  useActions(() => (all.length > 0 ? [{ title: "Choose the tiles to show", run: choose }] : []));
  return (
    <>
      <header class="bar">
        <h1 class="grow">Tiles</h1>
        {hidden > 0 && <span class="faint small">{hidden} hidden</span>}
        {all.length > 0 && (
          <button type="button" class="button" onClick={choose}>
            Choose
          </button>
        )}
      </header>
      <Grid />
    </>
  );
}
