import * as z from "zod/mini";
import { method } from "../../protocol/methods.ts";

export interface Workspace {
  path: string;
  /** The project's name, if it is one. */
  name?: string;
}

/** Why something is shown by name only. */
export type Bar = "protected" | "outside";

export interface TreeEntry {
  name: string;
  /** A link to a folder of the workspace is a folder too. */
  folder: boolean;
  link?: boolean;
  ignored?: boolean;
  barred?: Bar;
}

export interface Listing {
  /** Folders first. There are fewer than `total` of a huge folder. */
  entries: TreeEntry[];
  total: number;
}

/** Text as it is edited: every line end is a line feed, and there is no byte order mark. */
export interface Version {
  text: string;
  hash: string;
}

export type Preview = { size: number; link?: string } & (
  | {
      kind: "text";
      text: string;
      /** Only a file that can be saved has one. Otherwise `fixed` says why not. */
      hash?: string;
      fixed?: string;
      /** The text is only this end of a large file. */
      part?: "head" | "tail";
    }
  | { kind: "image"; mime: string; base64: string }
  | { kind: "binary" | "special" | "folder" | "missing" | Bar }
);

export interface Match {
  path: string;
  line?: number;
  text?: string;
}

export interface Found {
  matches: Match[];
  /** The search stopped early: there are `more`, or its `time` was up. */
  incomplete?: "more" | "time";
}

export type Mark = "modified" | "added" | "deleted" | "untracked" | "conflicted";

export interface Change {
  /** A repository inside this one ends with a slash. */
  path: string;
  mark: Mark;
  protected?: boolean;
}

export interface Changes {
  /** Absent outside a repository. */
  branch?: string;
  changes: Change[];
  total: number;
}

/** What is on disk in place of the version that was edited; nothing if the file is gone. `diff` leads from it to the edit. */
export interface Conflict {
  theirs?: Version;
  diff: string;
}

const cwd = z.string();
/** Inside the workspace: relative to it, or absolute. */
const path = z.string().check(z.maxLength(4096));
const flag = z.optional(z.boolean());

export const explorerMethods = {
  "explorer.workspaces": method<Workspace[]>()(
    "The folders whose files are served: projects, and those of members and recent threads on this machine.",
    {},
  ),
  "explorer.list": method<Listing>()("Up to 2,000 entries of a workspace's folder.", { cwd, path }),
  "explorer.read": method<Preview>()("A file for showing. Of one over 1 MiB, the head or the `tail`.", {
    cwd,
    path,
    tail: flag,
  }),
  "explorer.search": method<Found>()(
    "Up to 200 files by name, or lines by content. It ends the same `client`'s earlier search.",
    {
      cwd,
      text: z.string().check(z.minLength(1), z.maxLength(1000)),
      by: z.enum(["name", "text", "regex"]),
      client: z.optional(z.string().check(z.maxLength(100))),
    },
  ),
  "explorer.changes": method<Changes>()("The branch, and up to 2,000 files that differ from the last commit.", { cwd }),
  "explorer.diff": method<string>()("How one file differs from the last commit.", { cwd, path }),
  "explorer.save": method<{ hash: string } | { conflict: Conflict }>()(
    "Write a file if it still has this `hash`, or make it if none is given. One that holds the text already counts as saved.",
    { cwd, path, text: z.string(), hash: z.optional(z.string()) },
  ),
  "explorer.delete": method()("Remove a file, an empty folder, or a link and never its target.", { cwd, path }),
};

type ExplorerMethods = typeof explorerMethods;

declare module "../../protocol/methods.ts" {
  interface Methods extends ExplorerMethods {}
}
