import type { ComponentType } from "preact";
import type { IconName } from "../parts/icon.tsx";
import type { InFolder } from "./folder.tsx";

export interface SectionRow {
  title: string;
  summary: string;
  icon: IconName;
  /** The heading that it is listed under. */
  group: string;
  /** What it shows depends on the folder. */
  byFolder?: boolean;
  /** A read-only token can use it. */
  reads?: boolean;
  load(): Promise<{ default: ComponentType<InFolder> }>;
}

export const SECTIONS: Record<string, SectionRow> = {
  models: {
    title: "Models",
    summary: "What is installed, and what fits this machine",
    icon: "chip",
    group: "Work with",
    load: () => import("./models.tsx"),
  },
  agents: {
    title: "Agents",
    summary: "Named helpers that remember",
    icon: "person",
    group: "Work with",
    byFolder: true,
    load: () => import("./agents.tsx"),
  },
  skills: {
    title: "Skills",
    summary: "Instructions, and drafts to review",
    icon: "spark",
    group: "Work with",
    byFolder: true,
    load: () => import("./skills.tsx"),
  },
  memory: {
    title: "Memory",
    summary: "Facts that threads can recall",
    icon: "bookmark",
    group: "Work with",
    byFolder: true,
    load: () => import("./memory.tsx"),
  },
  corpus: {
    title: "Corpus",
    summary: "Documents that threads can search",
    icon: "file",
    group: "Work with",
    byFolder: true,
    load: () => import("./corpus.tsx"),
  },
  mcp: {
    title: "MCP servers",
    summary: "Tools from other programs",
    icon: "plug",
    group: "Work with",
    byFolder: true,
    load: () => import("./mcp.tsx"),
  },
  schedules: {
    title: "Schedules",
    summary: "Work that starts by itself",
    icon: "clock",
    group: "While away",
    load: () => import("./schedules.tsx"),
  },
  webhooks: {
    title: "Webhooks",
    summary: "Where you are told of it",
    icon: "bell",
    group: "While away",
    load: () => import("./webhooks.tsx"),
  },
  usage: {
    title: "Usage",
    summary: "Tokens and cost",
    icon: "chart",
    group: "Records",
    reads: true,
    load: () => import("./usage.tsx"),
  },
  audit: {
    title: "Audit",
    summary: "What was run, refused and approved",
    icon: "shield",
    group: "Records",
    reads: true,
    load: () => import("./audit.tsx"),
  },
  settings: {
    title: "Settings",
    summary: "Every setting, and where it comes from",
    icon: "sliders",
    group: "Set-up",
    byFolder: true,
    load: () => import("./settings.tsx"),
  },
  backups: {
    title: "Backups",
    summary: "Earlier copies of your settings",
    icon: "undo",
    group: "Set-up",
    load: () => import("./backups.tsx"),
  },
  tokens: {
    title: "Tokens",
    summary: "Who may use this server",
    icon: "key",
    group: "Set-up",
    load: () => import("./tokens.tsx"),
  },
  doctor: {
    title: "Doctor",
    summary: "Check the set-up",
    icon: "pulse",
    group: "Set-up",
    byFolder: true,
    load: () => import("./doctor.tsx"),
  },
};
