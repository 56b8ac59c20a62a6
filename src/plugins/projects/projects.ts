import { existsSync, mkdirSync, realpathSync, rmdirSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { badUsage, HearthError } from "../../protocol/errors.ts";
import type { SubcommandOutcome } from "../../protocol/methods.ts";
import { isLike, nearest, oneLine } from "../../protocol/text.ts";
import type { PluginContext, SubcommandContext } from "../../sdk/plugin.ts";
import { userSettings } from "../../sdk/user-settings.ts";
import { expandHome } from "../../store/paths.ts";
import { above, attempt } from "../../workspace/look.ts";
import { cloneInto, sourceOf } from "./clone.ts";
import { type FolderListing, type ListedProject, type Project, USUAL_FOLDER } from "./contract.ts";
import { Looker } from "./looking.ts";

const KEY = "all";
const NAME = /^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.-]{0,63}$/u;
const MOST_PROJECTS = 500;

const fold = (name: string): string => name.replace(/^@/, "").normalize().toLowerCase();

function named(all: readonly Project[], name: string): Project {
  const project = all.find((other) => fold(other.name) === fold(name));
  if (project) return project;
  const names = all.map((other) => other.name);
  const likely = nearest(name, names).find((other) => name && isLike(name, other));
  const advice = likely ? `Did you mean ${likely}?` : "See them with: hearth projects list";
  throw badUsage(`There is no project "${oneLine(name)}". ${advice}`);
}

function requireFree(all: readonly Project[], name: string): void {
  if (!NAME.test(name))
    throw badUsage(
      `"${oneLine(name)}" cannot be a name. Use up to 64 letters, digits, _, and after the first, - and .`,
    );
  const taken = all.find((other) => fold(other.name) === fold(name));
  if (taken) throw badUsage(`There is a project ${taken.name} already, at ${taken.path}.`);
  if (all.length >= MOST_PROJECTS) throw badUsage(`There can be ${MOST_PROJECTS} projects. Remove one first.`);
}

export class Projects {
  constructor(
    private readonly context: PluginContext,
    private readonly looker = new Looker(context.env),
  ) {}

  private async all(): Promise<Project[]> {
    return (await this.context.storage.get<Project[]>(KEY)) ?? [];
  }

  private async change(change: (all: Project[]) => Project[]): Promise<void> {
    await this.context.storage.update<Project[]>(KEY, (all = []) => change(all));
  }

  private pathOf(cwd: string, typed: string): string {
    if (typed.includes("\0")) throw badUsage("A path cannot hold a NUL character.");
    return resolve(cwd, expandHome(typed, this.context.paths.home));
  }

  private async requireFolder(path: string, whose = ""): Promise<void> {
    const state = await this.looker.state(path);
    if (state === "missing") throw badUsage(`There is no folder ${path}${whose}.`);
    if (state === "unreachable") throw new HearthError("no_answer", `The disk of ${path}${whose} does not answer.`);
  }

  private async add(project: Project, done: string): Promise<SubcommandOutcome> {
    await this.change((all) => {
      requireFree(all, project.name);
      return [...all, project];
    });
    return { data: project, text: `${done} ${project.path}. Work there with: hearth --cwd @${project.name}` };
  }

  /** Has `make` fill a path that is new, and takes back the folders above it that were made in vain. */
  private async inNewFolder(
    name: string,
    [cwd, folder]: [string, string?],
    make: (path: string) => Promise<SubcommandOutcome>,
  ): Promise<SubcommandOutcome> {
    requireFree(await this.all(), name);
    const usual = async (): Promise<string> => (await userSettings(this.context)).projectsFolder ?? USUAL_FOLDER;
    const path = this.pathOf(cwd, folder ?? `${await usual()}/${name}`);
    if ((await this.looker.state(path)) === "unreachable") await this.requireFolder(path);
    if (existsSync(path)) throw badUsage(`${path} exists. To use it as it is: hearth projects link ${name} DIR`);
    const made = above(path).filter((parent) => !existsSync(parent));
    try {
      mkdirSync(dirname(path), { recursive: true });
      return await make(path);
    } catch (error) {
      for (const parent of made) attempt(() => rmdirSync(parent));
      throw error;
    }
  }

  async list(): Promise<ListedProject[]> {
    const all = (await this.all()).sort((a, b) => a.name.localeCompare(b.name));
    return Promise.all(all.map(async (project) => ({ ...project, state: await this.looker.state(project.path) })));
  }

  async table(): Promise<SubcommandOutcome> {
    const data = await this.list();
    if (data.length === 0)
      return { data, text: "There are no projects. Name this folder with: hearth projects link NAME" };
    return {
      data,
      rows: data.map(({ name, path, state, origin = "" }) => [name, path, state === "present" ? origin : state]),
    };
  }

  async reach(name: string): Promise<Project> {
    const project = named(await this.all(), name);
    await this.requireFolder(project.path, `, where project ${project.name} was`);
    return project;
  }

  async folders(typed: string, hidden = false): Promise<FolderListing> {
    const path = this.pathOf(this.context.paths.home, typed);
    await this.requireFolder(path);
    return this.looker.inside(path, hidden);
  }

  create(name: string, cwd: string, folder?: string): Promise<SubcommandOutcome> {
    return this.inNewFolder(name, [cwd, folder], async (path) => {
      mkdirSync(path);
      return this.add({ name, path: realpathSync(path) }, "Created").catch((error) => {
        attempt(() => rmdirSync(path));
        throw error;
      });
    });
  }

  async link(name: string, cwd: string, folder: string): Promise<SubcommandOutcome> {
    const path = this.pathOf(cwd, folder);
    await this.requireFolder(path);
    return this.add({ name, path: realpathSync(path) }, "Linked");
  }

  clone(typed: string, how: SubcommandContext, given?: string, folder?: string): Promise<SubcommandOutcome> {
    const source = sourceOf(typed, how.cwd, this.context.paths.home);
    const name = given ?? source.url.replace(/\/*(?:\.git)?\/*$/, "").replace(/^.*[/:]/s, "");
    return this.inNewFolder(name, [how.cwd, folder], async (path) => {
      await cloneInto(source, path, how);
      return this.add({ name, path: realpathSync(path), origin: source.url }, "Cloned into").catch((error) => {
        throw badUsage(`${error.message} The clone is in ${path}; link it under another name.`);
      });
    });
  }

  async rename(name: string, to: string): Promise<SubcommandOutcome> {
    await this.change((all) => {
      const project = named(all, name);
      const others = all.filter((other) => other !== project);
      requireFree(others, to);
      return [...others, { ...project, name: to }];
    });
    return { data: named(await this.all(), to), text: `It is now @${to}.` };
  }

  async remove(name: string): Promise<SubcommandOutcome> {
    const project = named(await this.all(), name);
    await this.change((all) => all.filter((other) => other.name !== project.name));
    return { data: project, text: `Forgot ${project.name}. Its files are still in ${project.path}.` };
  }
}
