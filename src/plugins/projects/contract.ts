/** A folder with a name. */
export interface Project {
  name: string;
  path: string;
  /** Where it was cloned from, without any login. */
  origin?: string;
}

export interface ListedProject extends Project {
  /** `unreachable`: its disk does not answer. */
  state: "present" | "missing" | "unreachable";
}

export interface FolderListing {
  path: string;
  parent?: string;
  /** The names of the folders in it, sorted. */
  folders: string[];
  /** There are more, or the disk did not answer in time. */
  incomplete: boolean;
}

declare module "../../protocol/methods.ts" {
  interface Methods {
    "projects.list": Method<Record<string, never>, ListedProject[]>;
    "projects.find": Method<{ name: string }, Project>;
    "projects.folders": Method<{ path?: string; hidden?: boolean }, FolderListing>;
  }
}

declare module "../../store/settings-table.ts" {
  interface Settings {
    projectsFolder: string;
  }
}

export const USUAL_FOLDER = "~/projects";
