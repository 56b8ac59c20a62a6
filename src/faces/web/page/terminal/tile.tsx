import type { JSX } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Member } from "../../../../plugins/fleet/contract.ts";
import { toFailure } from "../../../../protocol/errors.ts";
import { oneLine, printable } from "../../../../protocol/text.ts";
import { useTask } from "../parts/effects.ts";
import { memberLink } from "../shell/fleet.ts";
import { Glance } from "../thread/glance.tsx";
import { State } from "./member.tsx";
import { terminalOf } from "./output.ts";

function Miniature({ terminal }: { terminal: string }): JSX.Element {
  const box = useRef<HTMLDivElement>(null);
  const [problem, setProblem] = useState("");
  const life = terminalOf(terminal)?.life;
  useTask(
    (stop) => {
      if (!life || life === "unreachable") return;
      setProblem("");
      import("./miniature.ts")
        .then(({ miniature }) => (stop.aborted || !box.current ? undefined : miniature(terminal, box.current, stop)))
        .catch((error: unknown) => stop.aborted || setProblem(toFailure(error).message));
    },
    [terminal, life],
  );
  return (
    <>
      {problem && <p class="tile-note problem small">{problem}</p>}
      <div ref={box} class="tile-screen" dir="ltr" inert />
    </>
  );
}

/** One member, live while it is on the screen. All of it is a link. */
export function Tile({ member }: { member: Member }): JSX.Element {
  const element = useRef<HTMLLIElement>(null);
  const [seen, setSeen] = useState(false);
  const { name, cli, state, detail, thread, terminal } = member;
  useEffect(() => {
    const crossings = new IntersectionObserver((entries) => setSeen(!!entries.at(-1)?.isIntersecting));
    if (element.current) crossings.observe(element.current);
    return () => crossings.disconnect();
  }, []);
  const content = useMemo(
    () => (thread ? <Glance thread={thread} /> : terminal && <Miniature terminal={terminal} />),
    [thread, terminal],
  );
  const note = terminalOf(terminal)?.problem ?? ((state === "blocked" || state === "exited") && detail);
  return (
    <li ref={element} class={`tile ${state}`}>
      <div class="tile-head row">
        <a class="clip" href={memberLink(member)}>
          <bdi>{name}</bdi>
        </a>
        <span class="grow clip faint small">{cli}</span>
        <State member={member} />
      </div>
      <div class="tile-body">{seen && content}</div>
      {note && <p class="tile-note clip small">{printable(oneLine(note, 200))}</p>}
    </li>
  );
}
