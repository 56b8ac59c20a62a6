import { percent, tokens } from "../../../protocol/amounts.ts";
import type { WindowUse } from "../../../protocol/events.ts";
import type { ResultOf } from "../../../protocol/methods.ts";
import { pick } from "../panels/picker.ts";
import { bar } from "../text/format.ts";
import { pad, part, safeLine } from "../text/rows.ts";
import { style } from "../text/style.ts";
import type { Ui } from "../ui.ts";

const NAME_COLUMNS = 13;

/** The whole window as one bar, then each part's share of what is used. */
function drawWindow({ window, used, parts }: WindowUse, width: number): string[] {
  const length = Math.max(0, width - NAME_COLUMNS - 8);
  const rows = parts
    .toSorted((a, b) => b.tokens - a.tokens)
    .map(({ name, tokens: amount }) => {
      const share = "▪".repeat(Math.ceil((length * amount) / Math.max(1, used, amount)));
      return `${pad(safeLine(name), NAME_COLUMNS)}${pad(tokens(amount), 5, "right")}  ${style.code(share)}`;
    });
  return [`${bar(used, window, width - 6)} ${pad(percent(used, window), 4, "right")}`, ...rows];
}

export async function context(ui: Ui): Promise<void> {
  const { session } = ui;
  const { host, thread } = session;
  const read = (): Promise<ResultOf<"thread.window">> => host.call("thread.window", { thread });
  for (let next = read(); ; ) {
    const use = await ui.display.typeAhead.during(session.track("/context", next));
    const items = use.items.map(({ entry, label, tokens: amount }) => ({
      label: `Drop ${safeLine(label)}`,
      detail: tokens(amount),
      value: entry,
    }));
    const entry = await pick(ui, {
      title: `Context: ${tokens(use.used)} of ${tokens(use.window)} tokens`,
      intro: part((width) => drawWindow(use, width)),
      choices: [{ label: "Keep everything", value: "" }, ...items],
    });
    if (!entry) return;
    next = host.call("thread.drop", { thread, entry }).then(read);
  }
}
