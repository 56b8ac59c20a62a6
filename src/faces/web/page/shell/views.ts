import type { ComponentType } from "preact";
import Home from "../home/home.tsx";
import type { IconName } from "../parts/icon.tsx";
import type { Route } from "./route.ts";

export interface ViewRow {
  title: string;
  /** Only a view with an icon is in the navigation. */
  icon?: IconName;
  /** The view that the navigation marks for it. */
  under?: string;
  /** A read-only token cannot use it. */
  changes?: boolean;
  load(): Promise<{ default: ComponentType<Route> }>;
}

export const VIEWS: Record<string, ViewRow> = {
  "": { title: "Home", icon: "home", load: async () => ({ default: Home }) },
  threads: { title: "Threads", icon: "thread", load: () => import("../threads/threads.tsx") },
  thread: { title: "Thread", under: "threads", load: () => import("../thread/thread.tsx") },
  tiles: { title: "Tiles", icon: "tiles", load: () => import("../terminal/tiles.tsx") },
  terminal: { title: "Terminal", under: "tiles", load: () => import("../terminal/terminal.tsx") },
  files: { title: "Files", icon: "folder", changes: true, load: () => import("../files/files.tsx") },
  manage: { title: "Manage", icon: "sliders", load: () => import("../manage/manage.tsx") },
};
