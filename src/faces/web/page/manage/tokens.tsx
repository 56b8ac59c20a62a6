import type { JSX } from "preact";
import type { ListedToken } from "../../../../plugins/access/contract.ts";
import { Code } from "../content/code.tsx";
import { confirmed, Dialog, showDialog } from "../parts/dialog.tsx";
import { Show } from "../parts/states.tsx";
import type { InFolder } from "./folder.tsx";
import { showForm } from "./form.tsx";
import { Act, Badge, Intro, Item, List, when } from "./parts.tsx";
import { dataOf, run, useCurrent } from "./run.ts";

async function add(cwd: string): Promise<void> {
  const token = await showForm({
    title: "New token",
    action: "Create",
    fields: { name: { label: "Name", placeholder: "tablet" }, readOnly: { label: "It may only watch", kind: "tick" } },
    submit: async ({ name, readOnly }) =>
      (await dataOf<{ token: string }>("tokens add", [name.trim()], { cwd, options: { readOnly: !!readOnly } })).token,
  });
  if (!token) return;
  await showDialog((close) => (
    <Dialog title="Your new token" onClose={() => close()}>
      <p>Copy it now. It is shown only this once.</p>
      <Code text={token} />
    </Dialog>
  ));
}

export default function Tokens({ cwd }: InFolder): JSX.Element {
  const revoke = async (name: string): Promise<string | undefined> =>
    (await confirmed(`Revoke ${name}?`, "Whatever has signed in with it is signed out at once.", "Revoke"))
      ? (await run("tokens revoke", [name], { cwd })).text
      : undefined;
  const row = ({ name, readOnly, worker, created }: ListedToken): JSX.Element => (
    <Item
      key={name}
      title={name}
      badge={<Badge>{worker ? "Worker" : readOnly ? "Only watches" : "Full rights"}</Badge>}
      detail={created ? `Made ${when(created)}` : "Replace it on the server, with: hearth tokens revoke owner"}
    >
      {created && <Act label="Revoke" on={name} look="danger" run={() => revoke(name)} />}
    </Item>
  );
  return (
    <>
      <Intro text="Give each device or program a token of its own, so that you can take it back.">
        <Act label="New token" look="primary" run={() => add(cwd)} />
      </Intro>
      <Show of={useCurrent(() => dataOf<ListedToken[]>("tokens list", [], { cwd }))}>
        {(all) => <List of={all}>{row}</List>}
      </Show>
    </>
  );
}
