import { printable } from "../../../../protocol/text.ts";
import { Dialog, showDialog } from "../parts/dialog.tsx";

function webAddress(text: string): string | undefined {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  return url && /^https?:$/.test(url.protocol) ? url.href : undefined;
}

/** For an address that the user has read and clicked. */
export function openLink(text: string): void {
  const address = webAddress(text);
  if (address) open(address, "_blank", "noopener,noreferrer");
}

/** A program's link can say one thing and lead to another, so its address is shown first. */
export function offerLink(text: string): void {
  const address = webAddress(text);
  if (!address) return;
  showDialog((close) => (
    <Dialog title="Open this link?" onClose={close}>
      <p class="dialog-text mono">{printable(address)}</p>
      <div class="dialog-actions">
        <button type="button" class="button" onClick={() => close()}>
          Cancel
        </button>
        <a class="button primary" href={address} target="_blank" rel="noreferrer noopener" onClick={() => close()}>
          Open
        </a>
      </div>
    </Dialog>
  ));
}
