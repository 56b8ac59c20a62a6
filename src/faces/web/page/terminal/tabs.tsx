import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { Dot } from "../parts/dot.tsx";
import { Icon } from "../parts/icon.tsx";
import { useActions } from "../shell/actions.ts";
import { memberLink } from "../shell/fleet.ts";
import { linkTo } from "../shell/route.ts";
import { placed } from "./order.ts";

/** The members side by side, in the order of the tiles. */
export function Tabs({ current }: { current: string }): JSX.Element {
  const strip = useRef<HTMLElement>(null);
  const members = placed.value.flatMap(({ member, shown }) => (shown || member.id === current ? member : []));
  useEffect(() => {
    strip.current?.querySelector("[aria-current=page]")?.scrollIntoView({ inline: "nearest", block: "nearest" });
  }, [current, members.length]);
  const step = (by: number): void => {
    const next = members.at((members.findIndex(({ id }) => id === current) + by) % members.length);
    if (next) location.assign(memberLink(next));
  };
  useActions(() => [
    { title: "Next tab", run: () => step(1) },
    { title: "Previous tab", run: () => step(-1) },
  ]);
  return (
    <nav ref={strip} class="term-tabs" aria-label="Members">
      <a href={linkTo("tiles")} title="All as tiles" aria-label="All as tiles">
        <Icon name="tiles" />
      </a>
      {members.map((member) => (
        <a key={member.id} href={memberLink(member)} aria-current={member.id === current && "page"}>
          <Dot member={member} />
          <bdi class="clip">{member.name}</bdi>
        </a>
      ))}
    </nav>
  );
}
