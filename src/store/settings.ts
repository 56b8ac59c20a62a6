import { existsSync, realpathSync } from "node:fs";
import { isAbsolute, join, relative } from "node:path";
import { badUsage, type HearthError } from "../protocol/errors.ts";
import type { ProjectFile, SettingValue } from "../protocol/methods.ts";
import { keptAtHome } from "./key-address.ts";
import { OptionRules } from "./option-rules.ts";
import { type Env, expandHome, type Paths } from "./paths.ts";
import { hashOf, PROJECT_SETTINGS, type ProjectFileRow, sortByTrust, type TrustedFiles } from "./project-files.ts";
import type { Table } from "./setting-kinds.ts";
import { check, find, flagOf, fold, variableOf } from "./setting-rows.ts";
import {
  editSettings,
  foldKey,
  isRecord,
  parseSettings,
  readSettingsText,
  type SettingsFile,
  settingsError,
  type Values,
} from "./settings-file.ts";
import { limited, notPersonal } from "./settings-limits.ts";
import type { Settings } from "./settings-table.ts";

export interface LoadedSettings {
  settings: Settings;
  /** Lowest precedence first; a list of rules has a row for each source. */
  values: SettingValue[];
  trusted: TrustedFiles;
  untrusted: ProjectFile[];
}

/** Settings that a plugin finds, such as an agent's. They rank between the user's and the project's. */
export interface Layer {
  source: string;
  /** Null sets one back to its default. */
  values: Values;
}

/** What plugins add to the sources. */
interface Extras {
  /** Some plugins are missing, so a key in a file that is no setting may be one of theirs. */
  partial?: boolean;
  projectFiles: readonly ProjectFileRow[];
  /** `settings` are those of all other sources, and `above` those that outrank a layer. */
  layers(cwd: string, settings: Settings, above: Values): Promise<Layer[]>;
}

/** In the user's file: settings for single folders, by path, and the hashes of each folder's trusted files. */
const FOLDERS = "folders";
const TRUSTED = "trusted";

const projectFile = (cwd: string): string => join(cwd, PROJECT_SETTINGS);

function folderValues(values: Values, cwd: string): Values {
  const own = isRecord(values[FOLDERS]) ? values[FOLDERS][cwd] : undefined;
  return isRecord(own) ? own : {};
}

const inside = (value: unknown, key: string): unknown => (isRecord(value) ? value[key] : undefined);

/** The keys as the file spells them, and what it holds there. Keys in the middle are names, and must match exactly. */
function locate(values: Values, keys: string[]): { at: string[]; found: unknown } {
  let found: unknown = values;
  const at = keys.map((key, depth) => {
    // In between stand names, such as a model's, in which only the letter case is free.
    const plain = depth === 0 || depth === keys.length - 1 ? foldKey : (name: string): string => name.toLowerCase();
    const written = Object.keys(isRecord(found) ? found : {}).find((other) => plain(other) === plain(key)) ?? key;
    found = inside(found, written);
    return written;
  });
  return { at, found };
}

/** Reads settings from every source in order of precedence, and saves single keys. */
export class SettingsSources extends OptionRules {
  readonly userFile: string;

  constructor(
    table: Table,
    private readonly paths: Paths,
    private readonly env: Env,
    private readonly extras: Extras = { projectFiles: [], layers: async () => [] },
  ) {
    super(table);
    this.userFile = join(paths.config, "settings.json");
  }

  isSecret(key: string): boolean {
    return !!this.table[key]?.secret;
  }

  files(cwd: string): { user: string; project: string } {
    return { user: this.userFile, project: projectFile(cwd) };
  }

  /** `at` is where the values stand in the file. */
  private fromFile(file: SettingsFile, values: Values, at: string[] = []): SettingValue[] {
    const origin = at.length > 0 ? { source: `${file.path}, for this folder`, forFolder: true } : { source: file.path };
    return Object.entries(values).flatMap(([name, value]) => {
      if (value === null || name === "$schema") return [];
      if (this.extras.partial && !Object.keys(this.table).some((key) => foldKey(key) === foldKey(name))) return [];
      try {
        const [key, setting] = find(this.table, name, false);
        return { key, value: check(setting, value, name), ...origin };
      } catch (error) {
        throw settingsError(file, file.offsetOf([...at, name]), (error as Error).message);
      }
    });
  }

  /** The blocks under `folders` that name this one, however its path is written. */
  private blocksFor(user: SettingsFile, cwd: string): [name: string, values: Values][] {
    const blocks = user.values[FOLDERS] ?? {};
    const refuse = (...at: string[]): HearthError =>
      settingsError(
        user,
        user.offsetOf([FOLDERS, ...at]),
        `${FOLDERS} holds settings by absolute path, as in { "~/shop": { "think": "low" } }.`,
      );
    if (!isRecord(blocks)) throw refuse();
    return Object.entries(blocks).flatMap(([name, values]) => {
      const path = expandHome(name, this.paths.home);
      if (!isAbsolute(path) || !isRecord(values)) throw refuse(name);
      return existsSync(path) && realpathSync(path) === cwd ? [[name, values] as [string, Values]] : [];
    });
  }

  /** The settings that variables give, by key. */
  fromVariables(bounded = false): Values {
    return Object.fromEntries(this.fromProcess({}, bounded).map(({ key, value }) => [key, value]));
  }

  private fromProcess(options: Values, bounded: boolean): SettingValue[] {
    const variables = Object.entries(this.table).flatMap(([key, setting]) => {
      const source = variableOf(key);
      const text = this.env[source];
      return text && !setting.flagOnly ? { key, value: check(setting, text, source), source } : [];
    });
    const flags = Object.entries(options).map(([name, value]) => {
      const [key, setting] = find(this.table, name, true);
      const source = `--${flagOf(key)}`;
      // Null sets it back to its default, whatever the other sources say.
      return { key, value: value === null ? setting.default : check(setting, value, source), source };
    });
    return [...variables.filter(({ key, value }) => !bounded || this.givesNoRight(key, value)), ...flags];
  }

  /** For a `bounded` thread, only the variables that give no right count. */
  async load(cwd: string, options: Values = {}, bounded = false): Promise<LoadedSettings> {
    const user = await parseSettings(this.userFile, readSettingsText(this.userFile));
    const { [FOLDERS]: _, ...general } = user.values;
    const values = this.fromFile(user, general);
    for (const [name, { [TRUSTED]: _hash, ...own }] of this.blocksFor(user, cwd))
      values.push(...this.fromFile(user, own, [FOLDERS, name]));
    const hashes = folderValues(user.values, cwd)[TRUSTED];
    const { trusted, untrusted } = sortByTrust(
      cwd,
      this.projectFilesIn(cwd),
      (path, text) => options.trust === true || inside(hashes, path) === hashOf(text),
    );
    const text = trusted.get(PROJECT_SETTINGS) ?? "";
    if (text instanceof Error) throw text;
    const project = await parseSettings(projectFile(cwd), text);
    const [ofProject, given] = [this.fromFile(project, project.values), this.fromProcess(options, bounded)];
    const above = [...ofProject, ...given];
    const outranking = Object.fromEntries(above.map(({ key, value }) => [key, value]));
    const layers = await this.extras.layers(cwd, fold(this.table, [...values, ...above]), outranking);
    const found = layers.flatMap((layer) => this.fromLayer(layer));
    const isProjects = (source: string): boolean => trusted.has(relative(cwd, source));
    const kept = keptAtHome([...values, ...found, ...ofProject], given, isProjects);
    const all = limited(this.table, kept, [...found, ...ofProject]);
    return { settings: fold(this.table, all), values: all, trusted, untrusted };
  }

  private projectFilesIn(cwd: string): ProjectFileRow[] {
    return [{ path: PROJECT_SETTINGS }, ...this.extras.projectFiles].filter(
      ({ path }) => join(cwd, path) !== this.userFile,
    );
  }

  private fromLayer({ source, values }: Layer): SettingValue[] {
    return Object.entries(values).map(([name, value]) => {
      const [key, setting] = find(this.table, name, false);
      return {
        key,
        value: value === null ? setting.default : check(setting, value, `${source}: ${name}`),
        source,
      };
    });
  }

  defaults(): Settings {
    return fold(this.table, []);
  }

  /** Saves a key in the user's file or the project's. A list of names is the way to a key inside a setting. */
  async set(
    cwd: string,
    names: string | string[],
    given: unknown,
    inProject = false,
  ): Promise<{ file: string; before?: unknown }> {
    const [name = "", ...inner] = [names].flat();
    const [key, setting] = find(this.table, name, false);
    if (inProject && setting.personal && given !== undefined) throw notPersonal(key, projectFile(cwd));
    const whole = inner.reduceRight((held, outer) => ({ [outer]: held }), given);
    const value = given === undefined ? undefined : inner.reduce(inside, check(setting, whole, key));
    const file = inProject ? projectFile(cwd) : this.userFile;
    // The user's own change keeps a project trusted, and never makes an untrusted one so.
    const wasTrusted = inProject && (await this.load(cwd)).untrusted.every((other) => other.file !== file);
    let before: unknown;
    await editSettings(file, this.paths, (values) => {
      const { at, found } = locate(values, [key, ...inner]);
      before = found;
      // Removing from an object that is not there is an error, and removing a missing setting is not.
      return { at: found === undefined && value === undefined ? [at.join("/")] : at, value };
    });
    if (wasTrusted) await this.trust(cwd, { file, text: readSettingsText(file) });
    return { file, before };
  }

  /** Changes one of the user's settings for this folder alone. */
  async setForFolder<Value>(cwd: string, key: string, change: (value: Value | undefined) => Value): Promise<void> {
    await editSettings(this.userFile, this.paths, (values) => ({
      at: [FOLDERS, cwd, key],
      value: change(folderValues(values, cwd)[key] as Value | undefined),
    }));
  }

  /** Trusts one of the project's files as it was shown, or else all as they are, until they change. Returns the files. */
  async trust(cwd: string, shown?: ProjectFile): Promise<string[]> {
    const files = shown ? [shown] : sortByTrust(cwd, this.projectFilesIn(cwd), () => false).untrusted;
    if (files.length === 0) throw badUsage(`There is nothing to trust: ${cwd} has no settings of its own.`);
    const hashes = Object.fromEntries(files.map(({ file, text }) => [relative(cwd, file), hashOf(text)]));
    await this.setForFolder<Values>(cwd, TRUSTED, (earlier) => ({ ...earlier, ...hashes }));
    return files.map(({ file }) => file);
  }
}
