import type { JSX } from "preact";
import { exposed } from "../../../../client/exposed.ts";
import type { Mark } from "../../../../plugins/explorer/contract.ts";
import { printable } from "../../../../protocol/text.ts";
import { linkTo } from "../shell/route.ts";

/** A file of a workspace. */
export interface At {
  cwd: string;
  path: string;
}

export const fileLink = ({ cwd, path }: At, more?: Record<string, string>): string =>
  linkTo("files", "", { cwd, ...(path && { path }), ...more });

export function show(at: At, more?: Record<string, string>): void {
  location.hash = fileLink(at, more);
}

export const parentOf = (path: string): string => path.slice(0, Math.max(0, path.lastIndexOf("/", path.length - 2)));

export const ownName = (path: string): string => path.slice(path.lastIndexOf("/", path.length - 2) + 1);

export const foldersAbove = (path: string): string[] =>
  parentOf(path) ? [...foldersAbove(parentOf(path)), parentOf(path)] : [];

/** With all that could make it pass for another name spelled out. */
export const spelled = (name: string): string =>
  printable(exposed(name).replaceAll("\n", "<U+000A>").replaceAll("\t", "<U+0009>"));

/** The file's name, and its folder in small print. */
export function PathLabel({ path }: { path: string }): JSX.Element {
  return (
    <span class="grow clip" title={spelled(path)}>
      <bdi>{spelled(ownName(path))}</bdi> <bdi class="faint small">{spelled(parentOf(path))}</bdi>
    </span>
  );
}

const LETTERS: Record<Mark, string> = { modified: "M", added: "A", deleted: "D", untracked: "U", conflicted: "!" };

export function GitMark({ mark }: { mark: Mark | "holds changes" }): JSX.Element {
  return (
    <span class={`files-mark ${mark}`} role="img" aria-label={mark} title={mark}>
      {mark === "holds changes" ? "•" : LETTERS[mark]}
    </span>
  );
}
