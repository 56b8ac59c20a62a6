import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import type { Image } from "../../../../protocol/entries.ts";
import { IconButton } from "../parts/icon.tsx";
import { useFetched } from "../parts/states.tsx";
import { Images } from "../thread/images.tsx";
import type { Draft } from "./draft.ts";
import { attach, blindness } from "./images.ts";

export function ImageButton({ draft, camera }: { draft: Draft; camera?: boolean }): JSX.Element {
  const input = useRef<HTMLInputElement>(null);
  return (
    <>
      <IconButton
        icon={camera ? "camera" : "image"}
        label={camera ? "Take a photo" : "Attach images"}
        onClick={() => input.current?.click()}
      />
      <input
        ref={input}
        type="file"
        hidden
        accept="image/*"
        multiple={!camera}
        capture={camera ? "environment" : undefined}
        onChange={({ currentTarget }) => {
          attach(draft, currentTarget.files ?? []);
          currentTarget.value = "";
        }}
      />
    </>
  );
}

interface Props {
  draft: Draft;
  thread: string;
  images: Image[];
  model?: string;
}

export function Attachments({ draft, thread, images, model }: Props): JSX.Element {
  const warning = useFetched(() => blindness(thread), [thread, model]).value;
  return (
    <>
      <ul class="composer-images" aria-label="Attached images">
        {images.map((image, at) => (
          <li key={image}>
            <Images images={[image]} />
            <IconButton
              icon="close"
              label={`Remove image ${at + 1}`}
              onClick={() => draft.set({ images: images.toSpliced(at, 1) })}
            />
          </li>
        ))}
      </ul>
      {warning && (
        <p class="composer-warning small" role="alert">
          {warning}
        </p>
      )}
    </>
  );
}
