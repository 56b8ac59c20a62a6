import type { JSX } from "preact";
import { printable } from "../../../../protocol/text.ts";
import { knownFolders, pickFolder } from "../parts/folder-picker.tsx";
import { Icon } from "../parts/icon.tsx";
import { folderName } from "../parts/paths.ts";
import { host } from "../shell/link.ts";
import { go, route } from "../shell/route.ts";
import { stored } from "../shell/stored.ts";

export interface InFolder {
  cwd: string;
}

export const wantedFolder = stored<string | undefined>("manage:folder", undefined);

/** Until one is chosen: a project, a folder that was worked in, or the home folder. */
export async function usualFolder(): Promise<string> {
  const known = (await knownFolders()).find(({ state = "present" }) => state === "present");
  return (known ?? (await host.call("projects.folders", {}))).path;
}

export async function chooseFolder(from?: string): Promise<void> {
  const cwd = await pickFolder(from);
  if (cwd) go("manage", route.value.id, { cwd });
}

interface Props {
  cwd: string;
  choose?(from: string): unknown;
}

export function FolderButton({ cwd, choose = chooseFolder }: Props): JSX.Element {
  return (
    <button type="button" class="button manage-folder" title={printable(cwd)} onClick={() => choose(cwd)}>
      <Icon name="folder" />
      <span class="unseen">Folder:</span>
      <bdi class="clip">{printable(folderName(cwd))}</bdi>
      <Icon name="down" />
    </button>
  );
}
