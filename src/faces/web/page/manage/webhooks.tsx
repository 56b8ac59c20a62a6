import type { JSX } from "preact";
import type { Webhook } from "../../../../plugins/unattended/contract.ts";
import { confirmed } from "../parts/dialog.tsx";
import { Empty, Show } from "../parts/states.tsx";
import { host } from "../shell/link.ts";
import { type Field, showForm } from "./form.tsx";
import { Act, Badge, facts, Intro, Item, List, when } from "./parts.tsx";
import { useCurrent } from "./run.ts";

type Kind = Webhook["on"][number];

const FORMS: Record<Webhook["form"], string> = { json: "JSON", slack: "Slack", discord: "Discord", ntfy: "ntfy" };
const KINDS: Record<Kind, string> = {
  blocked: "needs you",
  finished: "has finished",
  failed: "has failed",
  limited: "meets a usage limit",
  exited: "has exited",
};
const ALL = Object.keys(KINDS) as Kind[];

function add(): unknown {
  const ticks = ALL.map((kind) => [kind, { label: `When a member ${KINDS[kind]}`, kind: "tick", value: "on" }]);
  return showForm({
    title: "New webhook",
    action: "Add",
    fields: {
      name: { label: "Name", placeholder: "team-chat" },
      url: { label: "Address", kind: "secret", help: "It is a secret, and is never shown again." },
      form: { label: "Format", choices: { "": "Told from the address", ...FORMS } },
      ...(Object.fromEntries(ticks) as Record<Kind, Field>),
      text: { label: "Also send the start of what it said or asks", kind: "tick" },
    },
    async submit(values) {
      const on = ALL.filter((kind) => values[kind]);
      if (on.length === 0) throw new Error("Tick at least one occasion.");
      const form = (values.form || undefined) as Webhook["form"] | undefined;
      const hook = { name: values.name.trim(), url: values.url.trim(), form, on, text: !!values.text };
      return `Added ${(await host.call("unattended.addWebhook", hook)).name}.`;
    },
  });
}

function row({ name, form, on, text, last }: Webhook): JSX.Element {
  const occasions =
    on.length === ALL.length ? "On every occasion" : `When a member ${on.map((kind) => KINDS[kind]).join(", ")}`;
  const remove = async (): Promise<void> => {
    if (await confirmed(`Remove ${name}?`, "Its address is forgotten.", "Remove"))
      await host.call("unattended.removeWebhook", { name });
  };
  return (
    <Item
      key={name}
      title={name}
      badge={<Badge>{FORMS[form]}</Badge>}
      detail={facts(
        occasions,
        text && "with text",
        last && `last ${last.problem ? "tried" : "delivered"} ${when(last.time)}`,
      )}
      problem={last?.problem}
    >
      <Act
        label="Test"
        on={name}
        run={() => host.call("unattended.testWebhook", { name }).then(() => `${name} took the message.`)}
      />
      <Act label="Remove" on={name} icon="trash" run={remove} />
    </Item>
  );
}

export default function Webhooks(): JSX.Element {
  return (
    <>
      <Intro text="Hearth posts to these when a thread or terminal of the fleet needs you or has finished.">
        <Act label="New webhook" look="primary" run={add} />
      </Intro>
      <Show of={useCurrent(() => host.call("unattended.webhooks", {}))}>
        {(all) => (all.length === 0 ? <Empty icon="bell" title="No webhooks yet" /> : <List of={all}>{row}</List>)}
      </Show>
    </>
  );
}
