import type { JSX } from "preact";
import type { ThreadInfo } from "../../../../protocol/entries.ts";
import { toMarkdown } from "../../../../protocol/export.ts";
import { printable } from "../../../../protocol/text.ts";
import { runCommand } from "../composer/commands.ts";
import { copyText } from "../content/copy.tsx";
import { confirmed, Dialog, showDialog } from "../parts/dialog.tsx";
import { Icon, IconButton, type IconName } from "../parts/icon.tsx";
import { attempt, toast } from "../parts/toasts.tsx";
import { type Action, useActions } from "../shell/actions.ts";
import { host, session } from "../shell/link.ts";
import { go, linkTo } from "../shell/route.ts";
import { Facts } from "./facts.tsx";
import { type Reading, showThinking, useReading } from "./reading.ts";
import { Rename } from "./rename.tsx";
import { Subagents } from "./subagents.tsx";

type Row = Action & { icon: IconName };

async function copyThread(thread: string): Promise<void> {
  if (await copyText(toMarkdown(await host.call("thread.read", { thread }))))
    toast("The thread is copied, as Markdown.");
}

async function remove({ id, title }: ThreadInfo): Promise<void> {
  const text = `“${printable(title)}” goes for good, with its subagents, outputs and checkpoints. Your files stay as they are.`;
  if (!(await confirmed("Delete this thread?", text, "Delete"))) return;
  await host.call("thread.delete", { thread: id });
  location.replace(linkTo("threads"));
}

const rename = ({ id, title }: ThreadInfo): unknown =>
  showDialog((close) => <Rename thread={id} title={title} close={close} />);

function actionsOf(reading: Reading, info: ThreadInfo): Row[] {
  const { id, parent, cwd } = info;
  const reads: Row[] = [
    { icon: "up", title: "Go to the start", run: () => reading.goTo("start") },
    {
      icon: "thread",
      title: showThinking.value ? "Fold thinking" : "Show thinking",
      run: () => (showThinking.value = !showThinking.value),
    },
    { icon: "copy", title: "Copy the thread as Markdown", run: () => copyThread(id) },
  ];
  if (parent) reads.push({ icon: "left", title: "Go to the parent thread", run: () => go("thread", parent) });
  if (session.value?.readOnly) return reads;
  const moves: Row[] = [
    { icon: "branch", title: "Fork the thread", run: () => runCommand(id, "/fork") },
    { icon: "undo", title: "Rewind the thread", run: () => runCommand(id, "/rewind") },
  ];
  return [
    ...reads,
    { icon: "folder", title: "Show the thread's files", run: () => go("files", "", { cwd }) },
    { icon: "edit", title: "Rename the thread", run: () => rename(info) },
    ...(parent || !info.title ? [] : moves),
    { icon: "trash", title: "Delete the thread", run: () => remove(info) },
  ];
}

async function openMenu(rows: Row[]): Promise<void> {
  const chosen = await showDialog<Row>((close) => (
    <Dialog title="This thread" onClose={() => close()}>
      <div class="talk-menu">
        {rows.map((row) => (
          <button key={row.title} type="button" class="row" onClick={() => close(row)}>
            <Icon name={row.icon} />
            {row.title}
          </button>
        ))}
      </div>
    </Dialog>
  ));
  await chosen?.run();
}

export function Header({ info, find }: { info: ThreadInfo; find(): void }): JSX.Element {
  const reading = useReading();
  const title = printable(info.title) || "New thread";
  useActions(() => [
    { title: "Find in this thread", detail: "Ctrl+F", run: () => setTimeout(find) },
    { title: "Go to the end", run: () => reading.goTo("end") },
    ...actionsOf(reading, info),
  ]);
  return (
    <header class="bar talk-header">
      {info.parent && (
        <a
          class="button quiet square"
          href={linkTo("thread", info.parent)}
          aria-label="Back to the parent thread"
          title="Back to the parent thread"
        >
          <Icon name="left" />
        </a>
      )}
      <h1 class="grow">
        {session.value?.readOnly ? (
          <bdi class="clip">{title}</bdi>
        ) : (
          <button type="button" title="Rename" onClick={() => rename(info)}>
            <bdi class="clip">{title}</bdi>
          </button>
        )}
      </h1>
      <Subagents live={reading.live} />
      <IconButton icon="search" label="Find" onClick={find} />
      <IconButton icon="more" label="Thread actions" onClick={() => attempt(openMenu(actionsOf(reading, info)))} />
      <Facts live={reading.live} cwd={info.cwd} />
    </header>
  );
}
