import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Preview } from "../../../../plugins/explorer/contract.ts";
import { Code } from "../content/code.tsx";
import { Markdown } from "../content/markdown.tsx";
import { IconButton, type IconName } from "../parts/icon.tsx";
import { Empty } from "../parts/states.tsx";
import { ownName, spelled } from "./names.tsx";

/** Beyond this a file is neither coloured nor rendered, which would hold up the page. */
const RICH_CHARS = 100_000;
const ZOOM = { step: 1.5, least: 0.05, most: 32 };

const NOT_SHOWN: Record<Exclude<Preview["kind"], "text" | "image">, [IconName, string, string]> = {
  binary: ["file", "A binary file", "It is not text, nor an image of up to 5 MiB."],
  special: ["file", "A pipe, socket or device", "It is not opened."],
  folder: ["folder", "A folder", "Its files are in the tree."],
  missing: ["search", "There is no such file", "It may have been moved or deleted."],
  protected: ["lock", "A link to a protected file", "Credentials and git's own files are not shown here."],
  outside: ["lock", "A link that leads out of the workspace", "Only the workspace's own files are shown."],
};

/** The extension, or a name such as Makefile. */
const languageOf = (path: string): string => ownName(path).toLowerCase().split(".").at(-1) ?? "";

/** Whether the file has a rendered form besides its source. */
export const renders = (path: string, file?: Preview): boolean =>
  file?.kind === "text" &&
  !file.part &&
  file.text.length <= RICH_CHARS &&
  /^(?:md|markdown|svg)$/.test(languageOf(path));

export function LineNumbers({ text }: { text: string }): JSX.Element {
  const lines = text.replace(/\n$/, "").split("\n").length;
  return useMemo(
    () => (
      <pre class="files-numbers" aria-hidden="true">
        {Array.from({ length: lines }, (_, at) => at + 1).join("\n")}
      </pre>
    ),
    [lines],
  );
}

function Source(props: { text: string; language?: string; line?: number; tail?: boolean }): JSX.Element {
  const { text, language, line, tail } = props;
  const box = useRef<HTMLDivElement>(null);
  const band = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => band.current?.scrollIntoView({ block: "center" }), [line]);
  useLayoutEffect(() => void (tail && box.current?.scrollTo(0, box.current.scrollHeight)), [tail && text]);
  return (
    <div ref={box} class="files-source" dir="ltr">
      <div>
        {!!line && <div ref={band} class="files-band" style={{ "--line-index": line - 1 }} />}
        {!tail && <LineNumbers text={text} />}
        <Code text={text} language={language} colouredUpTo={RICH_CHARS} />
      </div>
    </div>
  );
}

/** In an `img`, an SVG runs no script and loads nothing; and a `data:` address that is opened has no origin of ours. */
function Picture({ src, path }: { src: string; path: string }): JSX.Element {
  const image = useRef<HTMLImageElement>(null);
  const [scale, setScale] = useState<number>();
  const [broken, setBroken] = useState<string>();
  const natural = (): number => image.current?.naturalWidth || 300;
  const zoom = (by: number): void =>
    setScale(Math.min(ZOOM.most, Math.max(ZOOM.least, (scale ?? (image.current?.width ?? 0) / natural()) * by)));
  if (broken === src) return <Empty icon="image" title="This image cannot be drawn" />;
  return (
    <>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, by the keyboard too */}
      <div class="files-picture" tabIndex={0}>
        <img
          ref={image}
          src={src}
          alt={spelled(ownName(path))}
          class={scale ? undefined : "fitted"}
          style={{ width: scale && `${natural() * scale}px` }}
          onError={() => setBroken(src)}
        />
      </div>
      <div class="files-hint files-zoom row">
        <IconButton icon="minus" label="Zoom out" onClick={() => zoom(1 / ZOOM.step)} />
        <button
          type="button"
          class="button quiet"
          title={scale ? "Fit" : "Actual size"}
          onClick={() => setScale(scale ? undefined : 1)}
        >
          {scale ? `${Math.round(scale * 100)}%` : "Fit"}
        </button>
        <IconButton icon="plus" label="Zoom in" onClick={() => zoom(ZOOM.step)} />
      </div>
    </>
  );
}

export function FilePreview(props: { path: string; file: Preview; source: boolean; line?: number }): JSX.Element {
  const { path, file, source, line } = props;
  if (file.kind === "image") return <Picture path={path} src={`data:${file.mime};base64,${file.base64}`} />;
  if (file.kind !== "text") {
    const [icon, title, why] = NOT_SHOWN[file.kind];
    return (
      <Empty icon={icon} title={title}>
        <p>{why}</p>
      </Empty>
    );
  }
  const { text, part } = file;
  const language = languageOf(path);
  if (!text) return <Empty icon="file" title="This file is empty" />;
  if (source || !renders(path, file))
    return <Source key={part} text={text} language={language} line={line} tail={part === "tail"} />;
  if (language === "svg") return <Picture path={path} src={`data:image/svg+xml,${encodeURIComponent(text)}`} />;
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, by the keyboard too
    <div class="body" tabIndex={0}>
      <div class="files-prose">
        <Markdown key={file.hash} text={text} reflow />
      </div>
    </div>
  );
}
