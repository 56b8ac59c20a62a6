import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Image } from "../../../../protocol/entries.ts";
import { Dialog, showDialog } from "../parts/dialog.tsx";

/** The browser tells the kind of picture by its bytes, so a tool's word for it is not needed. */
const sourceOf = ({ base64 }: Image): string => `data:image/png;base64,${base64}`;

function Zoom({ image, close }: { image: Image; close(): void }): JSX.Element {
  const [zoomed, setZoomed] = useState(false);
  return (
    <Dialog title="Image" wide onClose={close}>
      <button
        type="button"
        class="talk-zoom"
        aria-label="Zoom"
        aria-pressed={zoomed}
        onClick={() => setZoomed(!zoomed)}
      >
        <img src={sourceOf(image)} alt="" />
      </button>
    </Dialog>
  );
}

export function Images({ images }: { images?: Image[] }): JSX.Element | null {
  if (!images?.length) return null;
  return (
    <div class="talk-images row wrap">
      {images.map((image, at) => (
        <button key={at} type="button" onClick={() => showDialog((close) => <Zoom image={image} close={close} />)}>
          <img src={sourceOf(image)} alt={`Attachment ${at + 1}, to enlarge`} decoding="async" />
        </button>
      ))}
    </div>
  );
}
