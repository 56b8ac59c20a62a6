import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Check } from "../../../../protocol/methods.ts";
import { Show, useFetched } from "../parts/states.tsx";
import { host } from "../shell/link.ts";
import type { InFolder } from "./folder.tsx";
import { Act, Badge, Intro, Item, List, type Look, withCode } from "./parts.tsx";

/** The gravest first. */
const LOOKS: Record<Check["status"], Look> = { problem: "bad", warning: "warn", ok: "good" };

const gravity = ({ status }: Check): number => Object.keys(LOOKS).indexOf(status);

const row = ({ name, status, detail, fix }: Check): JSX.Element => (
  <Item
    key={name + detail}
    title={name}
    badge={<Badge look={LOOKS[status]}>{status}</Badge>}
    text={detail}
    detail={fix && withCode(fix)}
  />
);

export default function Doctor({ cwd }: InFolder): JSX.Element {
  const [round, setRound] = useState(0);
  return (
    <>
      <Intro text="What Hearth needs, whether it is there, and how to mend what is not.">
        <Act label="Check again" run={() => setRound(round + 1)} />
      </Intro>
      <Show of={useFetched(() => host.call("host.doctor", { cwd }), [round])}>
        {(checks) => <List of={checks.toSorted((a, b) => gravity(a) - gravity(b))}>{row}</List>}
      </Show>
    </>
  );
}
