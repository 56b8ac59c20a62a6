import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { IconButton } from "../parts/icon.tsx";
import { toast } from "../parts/toasts.tsx";

const CONFIRMED_MS = 1500;

/** Done when it returns, so a paste that follows gets this text; and plain HTTP has no `navigator.clipboard`. */
function copyByEvent(text: string): boolean {
  let filled = false;
  const fill = (event: ClipboardEvent): void => {
    event.clipboardData?.setData("text/plain", text);
    filled = true;
    event.preventDefault();
    event.stopPropagation();
  };
  addEventListener("copy", fill, true);
  const copied = document.execCommand("copy");
  removeEventListener("copy", fill, true);
  return copied && filled;
}

/** Tells the user when the browser refuses. */
export async function copyText(text: string): Promise<boolean> {
  try {
    if (!copyByEvent(text)) await navigator.clipboard.writeText(text);
    return true;
  } catch {
    toast("The browser does not let this page copy.", "warning");
    return false;
  }
}

export function CopyButton({ label, text }: { label: string; text(): string }): JSX.Element {
  const [copied, setCopied] = useState(false);
  const copy = async (): Promise<void> => {
    setCopied(await copyText(text()));
    setTimeout(setCopied, CONFIRMED_MS, false);
  };
  return <IconButton icon={copied ? "check" : "copy"} label={copied ? "Copied" : label} onClick={copy} />;
}
