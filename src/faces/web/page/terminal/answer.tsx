import type { JSX } from "preact";
import type { Member } from "../../../../plugins/fleet/contract.ts";
import { CopyButton, copyText } from "../content/copy.tsx";
import { Markdown } from "../content/markdown.tsx";
import { Empty, Show, useFetched } from "../parts/states.tsx";
import { useActions } from "../shell/actions.ts";
import { host } from "../shell/link.ts";

/** What the member said last; or its screen as text, for a program whose words are not known. */
export function Answer({ member: { id, since } }: { member: Member }): JSX.Element {
  const read = useFetched(() => host.call("fleet.read", { member: id }), [id], since);
  const said = read.value?.text;
  useActions(() => (said ? [{ title: "Copy the last answer", run: () => copyText(said) }] : []));
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls by keyboard
    <section class="body term-answer" aria-label="Last answer" tabIndex={0}>
      <Show of={read}>
        {({ text, from }) =>
          text.trim() ? (
            <div class="column stack">
              <div class="row">
                <h2 class="grow faint small">{from === "answer" ? "Its last answer" : "Its screen, as text"}</h2>
                <CopyButton label={from === "answer" ? "Copy as Markdown" : "Copy"} text={() => text} />
              </div>
              {from === "answer" ? <Markdown text={text} /> : <pre class="dialog-text">{text}</pre>}
            </div>
          ) : (
            <Empty icon="thread" title="It has not answered yet" />
          )
        }
      </Show>
    </section>
  );
}
