import type { ArtifactFolder } from "../store/artifacts.ts";
import type { Env, Paths } from "../store/paths.ts";
import type { SettingsSources } from "../store/settings.ts";
import type { Values } from "../store/settings-file.ts";
import type { Store } from "../store/store.ts";
import type { Feed } from "./feed.ts";
import type { Registry } from "./registry.ts";

/** What the parts of one host share. */
export interface Services {
  env: Env;
  paths: Paths;
  store: Store;
  artifacts: ArtifactFolder;
  settings: SettingsSources;
  registry: Registry;
  feed: Feed;
  guestFolder?: string;
  /** What `host.configure` has set. */
  role: { options: Values; url?: string };
  /** This host has taken a thread's lease from another, or for the first time. */
  taken(thread: string): Promise<void>;
  /** It has closed one. */
  released(thread: string): void;
}

/** The host's own flags, as they hold for a new thread or a stored one. */
export const flagsFor = ({ role, settings }: Services, isNew: boolean): Values =>
  isNew ? role.options : settings.lasting(role.options);
