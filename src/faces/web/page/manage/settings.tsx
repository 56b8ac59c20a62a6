import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { SettingRow } from "../../../../protocol/methods.ts";
import { hasWords } from "../../../../protocol/text.ts";
import { Empty, Show } from "../parts/states.tsx";
import { Switch } from "../parts/switch.tsx";
import { host } from "../shell/link.ts";
import { linkTo } from "../shell/route.ts";
import type { InFolder } from "./folder.tsx";
import { facts, Group, Search } from "./parts.tsx";
import { useCurrent } from "./run.ts";
import { Setting } from "./setting.tsx";

export default function Settings({ cwd }: InFolder): JSX.Element {
  const [text, setText] = useState("");
  const [project, setProject] = useState(false);
  const [onlySet, setOnlySet] = useState(false);
  const all = useCurrent(() =>
    Promise.all([
      host.call("settings.describe", {}),
      host.call("settings.list", { cwd }),
      host.call("settings.files", { cwd }),
    ]),
  );
  const matches = ({ key, summary, flag, variable }: SettingRow): boolean =>
    hasWords(facts(key, summary, flag && `--${flag}`, variable), text);
  return (
    <>
      <div class="manage-intro">
        <Search label="Search the settings" find={setText} />
        <Switch
          label="Show"
          options={[
            [false, "All"],
            [true, "Changed"],
          ]}
          value={onlySet}
          pick={setOnlySet}
        />
        <Switch
          label="Save in"
          options={[
            [false, "For me"],
            [true, "For this project"],
          ]}
          value={project}
          pick={setProject}
        />
      </div>
      <Show of={all}>
        {([rows, values, files]) => {
          const target = { cwd, project, file: project ? files.project : files.user };
          const shown = rows.filter((row) => matches(row) && (!onlySet || values.some(({ key }) => key === row.key)));
          const { saved, flags } = Object.groupBy(shown, ({ variable }) => (variable ? "saved" : "flags"));
          const list = (some: SettingRow[]): JSX.Element => (
            <ul key={target.file} class="list">
              {some
                .toSorted((a, b) => a.key.localeCompare(b.key))
                .map((row) => (
                  <Setting
                    key={row.key}
                    row={row}
                    values={values.filter(({ key }) => key === row.key)}
                    target={target}
                  />
                ))}
            </ul>
          );
          return (
            <>
              <p class="faint small dialog-text">{`Changes are saved in ${facts(target.file)}, and hold for threads that are opened afterwards.`}</p>
              {saved && list(saved)}
              {flags && <Group title="For one run">{list(flags)}</Group>}
              {shown.length === 0 && <Empty icon="search" title="No setting matches" />}
            </>
          );
        }}
      </Show>
      {all.failure && (
        <a class="manage-remedy" href={linkTo("manage", "backups")}>
          Restore a backup of your settings
        </a>
      )}
    </>
  );
}
