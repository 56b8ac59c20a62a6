import type { JSX } from "preact";
import type { Image } from "../../../../protocol/entries.ts";
import { Dialog, showDialog } from "../parts/dialog.tsx";

export function Picture({ image }: { image: Image }): JSX.Element {
  const src = `data:${image.mime};base64,${image.base64}`;
  const zoom = (): unknown =>
    showDialog((close) => (
      <Dialog title="Image" wide onClose={close}>
        <img src={src} alt="As it is sent" style="min-height: 0; object-fit: scale-down" />
      </Dialog>
    ));
  return (
    <button type="button" style="padding: 0; border: 0; background: none; cursor: zoom-in" onClick={zoom}>
      <img src={src} alt="Enlarge" />
    </button>
  );
}
