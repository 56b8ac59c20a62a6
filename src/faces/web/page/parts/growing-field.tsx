import type { ComponentProps, JSX, RefObject } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

type Props = ComponentProps<"textarea"> & { value: string; element?: RefObject<HTMLTextAreaElement | null> };

/** Enter ends a word in an input method. Safari says that only by the key's code. */
export const isComposing = (event: KeyboardEvent): boolean => event.isComposing || event.keyCode === 229;

/** Where the keyboard is on the screen, Enter is the only way to a new line. */
export const isTouched = (): boolean => matchMedia("(pointer: coarse)").matches;

export const isSendKey = (event: KeyboardEvent): boolean =>
  event.key === "Enter" && !event.shiftKey && !isComposing(event) && (event.ctrlKey || event.metaKey || !isTouched());

/** As high as its text, up to its `max-height`. */
export function GrowingField({ element, ...props }: Props): JSX.Element {
  const own = useRef<HTMLTextAreaElement>(null);
  const ref = element ?? own;
  useLayoutEffect(() => {
    const field = ref.current;
    if (!field || CSS.supports("field-sizing", "content")) return;
    field.style.height = "auto";
    field.style.height = `${field.scrollHeight + field.offsetHeight - field.clientHeight}px`;
  }, [props.value]);
  return <textarea ref={ref} rows={1} dir="auto" style="field-sizing: content; resize: none" {...props} />;
}
