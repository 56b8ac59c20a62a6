import type { ComponentChildren, JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { Mark } from "../../../../plugins/explorer/contract.ts";
import { count, size } from "../../../../protocol/text.ts";
import { CopyButton, copyText } from "../content/copy.tsx";
import { Diff } from "../content/diff.tsx";
import { confirmed } from "../parts/dialog.tsx";
import { useTask } from "../parts/effects.ts";
import { Icon, IconButton } from "../parts/icon.tsx";
import { Empty, Show, useFetched } from "../parts/states.tsx";
import { Switch } from "../parts/switch.tsx";
import { useActions } from "../shell/actions.ts";
import { connection, host } from "../shell/link.ts";
import { beginEdit, type Edit, edits, isUnsaved, keyOf, leaveIfSaved } from "./edits.ts";
import { useFresh } from "./fresh.ts";
import { type At, fileLink, ownName, parentOf, show, spelled } from "./names.tsx";
import { FilePreview, renders } from "./preview.tsx";
import { discard, save, saves } from "./saving.tsx";
import { deleteFile } from "./verbs.tsx";

const sizeOf = (bytes: number): string =>
  bytes < 1024 ? count(bytes, "byte") : bytes < 2 ** 20 ? `${Math.round(bytes / 1024)} KiB` : size(bytes);

function Head({ at, facts, children }: { at: At; facts: unknown[]; children: ComponentChildren }): JSX.Element {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => {
    // On a narrow screen, the list that had the focus is gone.
    if (!document.activeElement?.checkVisibility?.() || document.activeElement === document.body)
      heading.current?.focus();
  }, []);
  return (
    <div class="files-head row">
      <a class="button quiet square files-back" href={fileLink({ ...at, path: "" })} aria-label="Back to the files">
        <Icon name="left" />
      </a>
      <div class="grow">
        <h2 ref={heading} tabIndex={-1} class="clip" title={spelled(at.path)}>
          {spelled(ownName(at.path))}
        </h2>
        <p class="clip faint small">{[spelled(parentOf(at.path)), ...facts].filter(Boolean).join(" · ")}</p>
      </div>
      {children}
    </div>
  );
}

function Editing({ at, edit }: { at: At; edit: Edit }): JSX.Element {
  const editor = useFetched(() => import("./editor.tsx"), []);
  const closer = useRef<HTMLButtonElement>(null);
  const unsaved = isUnsaved(edit);
  const waiting = connection.value === "unreachable" ? "Waiting to save…" : "Saving…";
  const close = async (): Promise<void> => {
    if (!unsaved || (await confirmed("Discard your edit?", "What you have not saved is lost.", "Discard")))
      await discard(at);
  };
  useActions(() => [
    { title: "Save the file", run: () => save(at) },
    { title: "Close the editor", run: close },
  ]);
  useTask((signal) => {
    const onKey = (event: KeyboardEvent): void => {
      if (event.key.toLowerCase() !== "s" || !(event.ctrlKey || event.metaKey) || event.altKey) return;
      event.preventDefault();
      if (!document.querySelector("dialog[open]")) save(at);
    };
    addEventListener("keydown", onKey, { signal });
  });
  return (
    <>
      <Head at={at} facts={[]}>
        <span role="status" class={unsaved ? "badge warn" : "badge"}>
          {saves.value[keyOf(at)] ? waiting : unsaved ? "Unsaved" : "Saved"}
        </span>
        <button type="button" class="button primary" disabled={!unsaved} onClick={() => save(at)}>
          Save
        </button>
        <button
          ref={closer}
          type="button"
          class="button quiet square"
          title="Close the editor"
          aria-label="Close the editor"
          onClick={close}
        >
          <Icon name="close" />
        </button>
      </Head>
      {editor.failure && <CopyButton label="Copy your edit" text={() => edit.text} />}
      <Show of={editor}>{({ default: Editor }) => <Editor edit={edit} leave={() => closer.current?.focus()} />}</Show>
    </>
  );
}

function FileDiff({ at }: { at: At }): JSX.Element {
  const fetched = useFresh(() => host.call("explorer.diff", at), []);
  return (
    <Show of={fetched}>
      {(diff) =>
        diff ? (
          // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, by the keyboard too
          <div class="body" tabIndex={0}>
            <Diff diff={diff} titled />
          </div>
        ) : (
          <Empty icon="check" title="It is as in the last commit" />
        )
      }
    </Show>
  );
}

interface ViewerProps {
  at: At;
  mark?: Mark;
  /** `diff`, `source` or `tail`, in place of the file's usual look. */
  look: string;
  line?: number;
}

function Reading({ at, mark, look, line }: ViewerProps): JSX.Element {
  const tail = look === "tail";
  const fetched = useFresh(() => host.call("explorer.read", { ...at, tail }), [tail]);
  const file = fetched.value;
  const text = file?.kind === "text" ? file : undefined;
  const own: Record<string, string> = text?.part
    ? { Start: "", End: "tail" }
    : renders(at.path, file)
      ? { Preview: "", Source: "source" }
      : { File: "" };
  const looks: Record<string, string | undefined> = { ...own, ...((mark || look === "diff") && { Diff: "diff" }) };
  const names = Object.keys(looks);
  const { hash } = text ?? {};
  const edit = text && hash ? () => beginEdit(at, text.text, hash) : undefined;
  const remove = file && (file.link || file.kind !== "missing") ? () => deleteFile(at, !!file.link) : undefined;
  useActions(() => [
    ...(edit ? [{ title: "Edit this file", run: edit }] : []),
    ...(remove ? [{ title: "Delete this file", run: remove }] : []),
    { title: "Copy this file's path", run: () => copyText(at.path) },
  ]);
  return (
    <>
      <Head at={at} facts={[file?.size && sizeOf(file.size), file?.link && `link to ${spelled(file.link)}`, mark]}>
        {names.length > 1 && (
          <Switch
            label="View"
            options={names}
            value={names.find((name) => looks[name] === look) ?? "File"}
            pick={(name) => show(at, looks[name] ? { look: looks[name] } : {})}
          />
        )}
        {hash && <CopyButton label="Copy the text" text={() => text?.text ?? ""} />}
        {remove && <IconButton icon="trash" label="Delete" onClick={remove} />}
        {edit && (
          <button type="button" class="button" onClick={edit}>
            Edit
          </button>
        )}
      </Head>
      {text?.fixed && look !== "diff" && (
        <p class="files-notice">
          {text.fixed}, so {text.part && `only its ${tail ? "end" : "start"} is shown, and `}it cannot be edited here.
        </p>
      )}
      {look === "diff" ? (
        <FileDiff at={at} />
      ) : (
        <Show of={fetched}>
          {(value) => <FilePreview path={at.path} file={value} source={look === "source"} line={line} />}
        </Show>
      )}
    </>
  );
}

export function Viewer(props: ViewerProps): JSX.Element {
  const edit = edits.value.get(keyOf(props.at));
  useEffect(() => () => leaveIfSaved(props.at), []);
  return edit ? <Editing at={props.at} edit={edit} /> : <Reading {...props} />;
}
