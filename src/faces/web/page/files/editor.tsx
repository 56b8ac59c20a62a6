import type { JSX, TargetedKeyboardEvent } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { amend, type Edit, isUnsaved } from "./edits.ts";
import { spelled } from "./names.tsx";
import { LineNumbers } from "./preview.tsx";

/** What the file's first indented line suggests. */
function indentOf(text: string): string {
  const first = /^(?:\t| {2,})(?=[^\s*])/m.exec(text)?.[0] ?? "  ";
  return first.length % 4 === 0 ? "    " : first === "\t" ? first : "  ";
}

/** By the one call that leaves the change in the browser's undo history. */
const type = (text: string): boolean => document.execCommand(text ? "insertText" : "delete", false, text);

/** Chromium types a line at a time, and goes over the whole text for each. Past this product, undo is given up. */
const TYPED_LINES_BY_CHARS = 2_000_000;

function replaceSelection(field: HTMLTextAreaElement, text: string): void {
  if (text.split("\n").length * field.value.length < TYPED_LINES_BY_CHARS) type(text);
  else {
    field.setRangeText(text);
    field.dispatchEvent(new Event("input"));
  }
}

const lineStart = (text: string, at: number): number => (at > 0 ? text.lastIndexOf("\n", at - 1) + 1 : 0);

function indent(field: HTMLTextAreaElement, outwards: boolean): void {
  const { value, selectionStart: from, selectionEnd: to } = field;
  const unit = indentOf(value);
  if (from === to && !outwards) return void type(unit);
  const start = lineStart(value, from);
  const lineEnd = value.indexOf("\n", Math.max(from, to - 1));
  const lines = value.slice(start, lineEnd < 0 ? undefined : lineEnd);
  const moved = outwards
    ? lines.replace(new RegExp(`^(?:\t| {1,${unit.length}})`, "gm"), "")
    : lines.replace(/^(?=.)/gm, unit);
  if (moved === lines) return;
  field.setSelectionRange(start, start + lines.length);
  replaceSelection(field, moved);
  const caret = Math.max(start, from + moved.length - lines.length);
  if (from === to) field.setSelectionRange(caret, caret);
  else field.setSelectionRange(start, start + moved.length);
}

function breakLine({ value, selectionStart }: HTMLTextAreaElement): boolean {
  const indented = /^[ \t]+/.exec(value.slice(lineStart(value, selectionStart), selectionStart))?.[0];
  return !!indented && type(`\n${indented}`);
}

export default function Editor({ edit, leave }: { edit: Edit; leave(): void }): JSX.Element {
  const field = useRef<HTMLTextAreaElement>(null);
  const numbers = useRef<HTMLDivElement>(null);
  const hint = useId();
  useLayoutEffect(() => {
    field.current?.setSelectionRange(0, 0);
    // Someone who comes upon an unsaved edit while going through the tree stays in the tree.
    if (!isUnsaved(edit) || !document.activeElement?.closest("[role=tree]")) field.current?.focus();
  }, []);
  const onKeyDown = (event: TargetedKeyboardEvent<HTMLTextAreaElement>): void => {
    if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "Escape") leave();
    else if (event.key === "Tab") indent(event.currentTarget, event.shiftKey);
    else if (event.key !== "Enter" || !breakLine(event.currentTarget)) return;
    event.preventDefault();
  };
  return (
    <>
      <div class="files-editor" dir="ltr">
        <div ref={numbers} class="files-editor-numbers">
          <LineNumbers text={`${edit.text}\n`} />
        </div>
        <textarea
          ref={field}
          aria-label={`Text of ${spelled(edit.path)}`}
          aria-describedby={hint}
          wrap="off"
          spellcheck={false}
          autocapitalize="off"
          autocorrect="off"
          value={edit.text}
          onInput={({ currentTarget }) => amend(edit, { text: currentTarget.value })}
          onScroll={({ currentTarget }) => numbers.current?.scrollTo(0, currentTarget.scrollTop)}
          onKeyDown={onKeyDown}
        />
      </div>
      <p id={hint} class="files-hint faint small on-desk">
        <kbd>Ctrl+S</kbd> saves, <kbd>Tab</kbd> indents, <kbd>Esc</kbd> leaves the text
      </p>
    </>
  );
}
