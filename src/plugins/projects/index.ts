import * as z from "zod/mini";
import type { Plugin } from "../../sdk/plugin.ts";
import { kinds } from "../../store/setting-kinds.ts";
import { USUAL_FOLDER } from "./contract.ts";
import type { Projects } from "./projects.ts";

const group = "projects";

/** Folders with names, which `@NAME` stands for. */
export const projectsPlugin: Plugin = {
  name: "projects",
  settings: {
    projectsFolder: {
      ...kinds.text("DIR"),
      default: USUAL_FOLDER,
      problem: (path) => (/^(?:~$|~?\/)/.test(path) ? undefined : "it must start with / or ~/."),
      summary: "where projects are created and cloned; a project's own settings cannot set it",
    },
  },
  setup(context) {
    const projects = async (): Promise<Projects> => new (await import("./projects.ts")).Projects(context);
    return {
      findFolder: async (name) => (await (await projects()).reach(name)).path,
      subcommands: [
        {
          group,
          verb: "list",
          summary: "your named folders; --cwd @NAME works in one",
          // Loading them looks at every folder that has settings, and one may be on a dead mount.
          withoutSettings: true,
          run: async () => (await projects()).table(),
        },
        {
          group,
          verb: "create",
          takes: "NAME [DIR]",
          summary: "make a new folder, and name it",
          run: async ([name = "", folder], { cwd }) => (await projects()).create(name, cwd, folder),
        },
        {
          group,
          verb: "link",
          takes: "NAME [DIR]",
          summary: "name a folder that exists: this one, or DIR",
          run: async ([name = "", folder = "."], { cwd }) => (await projects()).link(name, cwd, folder),
        },
        {
          group,
          verb: "clone",
          takes: "URL [NAME] [DIR]",
          summary: "clone a git repository, and name it",
          run: async ([url = "", name, folder], how) => (await projects()).clone(url, how, name, folder),
        },
        {
          group,
          verb: "rename",
          takes: "NAME NEW",
          summary: "change a project's name; its folder stays where it is",
          run: async ([name = "", to = ""]) => (await projects()).rename(name, to),
        },
        {
          group,
          verb: "remove",
          takes: "NAME",
          summary: "forget a project's name; no file is removed",
          run: async ([name = ""]) => (await projects()).remove(name),
        },
      ],
      methods: {
        "projects.list": {
          summary: "The named folders, and whether each is there.",
          params: z.object({}),
          reach: "read",
          run: async () => (await projects()).list(),
        },
        "projects.find": {
          summary: "The project of that name, if its folder is there. Any method's `cwd` also takes `@NAME`.",
          params: z.object({ name: z.string() }),
          reach: "read",
          run: async ({ name }: { name: string }) => (await projects()).reach(name),
        },
        "projects.folders": {
          summary: "Up to 1,000 folders inside one, or inside the home folder, for a picker.",
          params: z.object({ path: z.optional(z.string()), hidden: z.optional(z.boolean()) }),
          run: async ({ path = "~", hidden }: { path?: string; hidden?: boolean }) =>
            (await projects()).folders(path, hidden),
        },
      },
    };
  },
};
