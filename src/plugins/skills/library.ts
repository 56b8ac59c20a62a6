import { existsSync, readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { badUsage, HearthError, toFailure } from "../../protocol/errors.ts";
import { nearest, oneLine } from "../../protocol/text.ts";
import type { Bundle } from "../../sdk/bundle.ts";
import { readProjectDocument } from "../../sdk/documents.ts";
import type { PluginContext } from "../../sdk/plugin.ts";
import { commandName, type Template } from "../../sdk/template.ts";
import type { Paths } from "../../store/paths.ts";
import { frontMatter, readDocument } from "../../workspace/documents.ts";
import { attempt } from "../../workspace/look.ts";

/** A folder that may hold a skill. Nothing in it has been read. */
export interface Candidate {
  name: string;
  folder: string;
  source: "user" | "project" | "plugin";
  bundle?: Bundle;
}

export interface Skill extends Candidate, Omit<Template, "folder"> {
  file: string;
  description: string;
  forModel: boolean;
  forUser: boolean;
  /** Why it cannot be used, in a sentence that names the file. */
  error?: string;
}

export const SKILL_FILE = "SKILL.md";
const MOST_DESCRIPTION = 1536;

export const userRoots = ({ config, home }: Paths): string[] =>
  [config, join(home, ".agents"), join(home, ".claude")].map((folder) => join(folder, "skills"));

export const projectRoots = (cwd: string): string[] =>
  [".hearth", ".agents", ".claude"].map((folder) => join(cwd, folder, "skills"));

/** The folders and links in a folder of skills. */
export function entriesOf(root: string): { name: string; linked: boolean }[] {
  const entries = existsSync(root) ? attempt(() => readdirSync(root, { withFileTypes: true })) : undefined;
  return (entries ?? [])
    .filter((entry) => !entry.isFile() && !entry.name.startsWith("."))
    .map((entry) => ({ name: entry.name, linked: entry.isSymbolicLink() }));
}

const inBundle = (bundle: Bundle, name: string): string => `${commandName(bundle.name)}:${commandName(name)}`;

function isSet(value: unknown, usual: boolean): boolean {
  return value === undefined || value === null ? usual : /^(?:true|yes|on|1)$/i.test(String(value));
}

/** The first paragraph, with the headings before it. */
const openingOf = (body: string): string =>
  (/^(?:#.*\n+)*.*(?:\n.+)*/.exec(body)?.[0] ?? "").replace(/^#+ *(.*)(?=\n)/gm, "$1:");

function fileIn(folder: string): string | undefined {
  const usual = `${folder}/${SKILL_FILE}`;
  if (existsSync(usual)) return usual;
  try {
    const name = readdirSync(folder).find((each) => each.toLowerCase() === "skill.md");
    return name && join(folder, name);
  } catch (error) {
    // A link that leads nowhere, or a folder that is closed, is reported by the read.
    return toFailure(error).code === "enotdir" ? undefined : usual;
  }
}

/** Undefined for a folder with no SKILL.md. */
export function readSkill(candidate: Candidate, cwd: string): Skill | undefined {
  const { folder, source, bundle } = candidate;
  const file = fileIn(folder);
  if (!file) return undefined;
  try {
    const { fields, body, problem } = frontMatter(
      source === "project" ? readProjectDocument(cwd, file) : readDocument(file),
    );
    if (problem || !body) throw new Error(problem ?? "it has no instructions");
    const about = [fields.description || openingOf(body), fields.when_to_use ?? ""].flat();
    return {
      ...candidate,
      name: bundle && fields.name ? inBundle(bundle, String(fields.name)) : candidate.name,
      file,
      fields,
      body,
      description: oneLine(
        about.map((part) => (typeof part === "string" ? part : JSON.stringify(part))).join(" "),
        MOST_DESCRIPTION,
      ),
      forModel: !isSet(fields["disable-model-invocation"], false),
      forUser: isSet(fields["user-invocable"], true),
    };
  } catch (cause) {
    const error = `${file} cannot be used: ${toFailure(cause).message}.`;
    return { ...candidate, file, fields: {}, body: "", description: "", forModel: false, forUser: true, error };
  }
}

/** The skills that can be used in one workspace. Files are read only as far as they are asked for. */
export class Library {
  private readonly byName: Map<string, Candidate[]>;

  private constructor(
    readonly cwd: string,
    /** The project's come first, since an index that is cut should keep them. */
    readonly candidates: Candidate[],
  ) {
    this.byName = Map.groupBy(candidates, ({ name }) => name);
  }

  static async open({ paths, bundles }: PluginContext, cwd: string): Promise<Library> {
    const under = (roots: string[], source: Candidate["source"]): Candidate[] =>
      roots.flatMap((root) =>
        entriesOf(root)
          .map(({ name }) => name)
          .sort()
          .map((name) => ({ name: commandName(name), folder: `${root}/${name}`, source })),
      );
    const bundled = (await bundles()).flatMap((bundle) =>
      bundle.skills.map((folder): Candidate => {
        const name = inBundle(bundle, folder === bundle.root ? bundle.name : basename(folder));
        return { name, folder, source: "plugin", bundle };
      }),
    );
    const own = userRoots(paths);
    const project = projectRoots(cwd).filter((root) => !own.includes(root));
    return new Library(cwd, [...under(project, "project"), ...under(own, "user"), ...bundled]);
  }

  /** As the folders give them. */
  names(): string[] {
    return [...this.byName.keys()];
  }

  /** The one that has the name. A cloned repository does not get to replace a skill of the user's. */
  read(name: string): Skill | undefined {
    const rank = ({ source }: Candidate): number => (source === "user" ? 0 : 1);
    const ranked = (this.byName.get(name) ?? []).sort((a, b) => rank(a) - rank(b)).values();
    return ranked.map((candidate) => readSkill(candidate, this.cwd)).find(Boolean);
  }

  skills(): Skill[] {
    return this.names().flatMap((name) => this.read(name) ?? []);
  }

  /** By its name, its name within its plugin, or the name in its front matter. It may be unreadable. */
  find(typed: string): Skill | undefined {
    const name = typed.trim().replace(/^\//, "").split(":").map(commandName).join(":");
    const direct = this.read(name);
    if (direct) return direct;
    const all = this.skills();
    return (
      all.find((skill) => skill.name === name || skill.name.endsWith(`:${name}`)) ??
      all.find(({ fields }) => fields.name && commandName(String(fields.name)) === name)
    );
  }

  /** Throws unless there is such a skill and it can be read. */
  get(typed: string, offered: (skill: Skill) => boolean = () => true): Skill {
    const skill = this.find(typed);
    if (skill?.error) throw new HearthError("bad_skill", skill.error);
    if (skill) return skill;
    const names = this.skills()
      .filter(offered)
      .map(({ name }) => name);
    const hint = names.length > 0 ? ` The nearest: ${nearest(typed, names).slice(0, 5).join(", ")}.` : "";
    throw badUsage(`There is no skill "${oneLine(typed)}".${hint}`);
  }
}
