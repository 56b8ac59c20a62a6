import { readArtifact } from "../../../client/artifact.ts";
import { isShown } from "../../../client/items.ts";
import type { Item } from "../../../protocol/view.ts";
import { diffParts } from "../text/diff.ts";
import { MarkdownStream } from "../text/markdown.ts";
import { style } from "../text/style.ts";
import { callTitle } from "../thread/cards.ts";
import type { Ui } from "../ui.ts";
import { type Page, partsPage, textPage, Viewer } from "./viewer.ts";

function hasMore(item: Item, index: number, items: Item[]): boolean {
  if (item.kind === "card") return isShown(items, index);
  return item.kind === "compaction" || (item.kind === "assistant" && !!item.data.reasoning);
}

async function pageOf(item: Item, ui: Ui): Promise<Page> {
  if (item.kind !== "card") {
    const thinking = item.kind === "assistant" ? item.data.reasoning : undefined;
    const text = thinking ?? (item.kind === "compaction" ? item.data.summary : "");
    return partsPage(style.strong(thinking ? "Thinking" : "Summary"), MarkdownStream.of(text), text);
  }
  const { call, result, output } = item;
  if (result?.data?.diff) return partsPage(callTitle(call), diffParts(result.data.diff, true), result.data.diff);
  const { host, thread } = ui.session;
  const whole = result?.artifact && (await readArtifact(host, thread, result.artifact).catch(ui.report));
  return textPage(callTitle(call), whole || (result?.text ?? output));
}

/** Opens the viewer on what the transcript shows only in part, starting with the latest call. */
export async function showOutputs(ui: Ui): Promise<void> {
  const items = ui.session.view.items.filter(hasMore);
  let index = items.findLastIndex((item) => item.kind === "card");
  if (index < 0) index = items.length - 1;
  const latest = items[index];
  if (!latest) return ui.toast("info", "There is no tool output in this thread yet.");
  const step = async (by: 1 | -1): Promise<void> => {
    const item = items[index + by];
    if (!item) return;
    index += by;
    viewer.turnTo(await pageOf(item, ui));
  };
  const viewer = new Viewer(
    ui,
    await pageOf(latest, ui),
    "screen",
    items.length > 1 ? { name: "other calls", step } : undefined,
  );
  ui.show(viewer);
}
