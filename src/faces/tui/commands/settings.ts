import { badUsage } from "../../../protocol/errors.ts";
import type { SettingRow, SettingValue } from "../../../protocol/methods.ts";
import { nearest } from "../../../protocol/text.ts";
import { Field } from "../composer/field.ts";
import type { Panel } from "../panels/panel.ts";
import { pick } from "../panels/picker.ts";
import { keyLabel, pressed } from "../terminal/keys.ts";
import { hang, safe, safeLine, wrap } from "../text/rows.ts";
import { style, THEMES } from "../text/style.ts";
import type { Ui } from "../ui.ts";

const THEME_CHOICES = [
  { label: "auto", detail: "dark or light, as the terminal reports", value: "auto" },
  ...Object.entries(THEMES).map(([name, { summary }]) => ({ label: name, detail: summary, value: name })),
];

const written = (value: unknown): string => (typeof value === "string" ? value : (JSON.stringify(value) ?? ""));

/** Applies the value to this thread first, so that one that cannot be used is not saved. Empty is the default. */
async function save(ui: Ui, { key, form }: Pick<SettingRow, "key" | "form">, text: string): Promise<void> {
  const { session } = ui;
  const { host, thread } = session;
  const { cwd } = session.info;
  const names = THEME_CHOICES.map(({ value }) => value);
  if (key === "theme" && text && !names.includes(text))
    throw badUsage(`There is no theme "${text}". The themes are ${names.join(", ")}.`);
  // The lists of all sources add up, so one is only read again.
  const options = form === "list" ? {} : { [key]: text || null };
  await session.track("/settings", host.call("thread.configure", { thread, options }));
  const { file } = await host.call("settings.set", { cwd, key, value: text || undefined });
  await host.call("thread.configure", { thread, options: {} });
  ui.toast("info", `${key} is ${text || "its default"}, saved in ${file}.`);
  const values = await host.call("settings.list", { cwd, options });
  ui.apply(Object.fromEntries(values.map((each) => [each.key, each.value])));
}

export async function theme(ui: Ui, name: string): Promise<void> {
  const { display } = ui;
  const before = display.theme;
  const preview = (theme: string): void => display.configure({ theme });
  const index = Math.max(
    0,
    THEME_CHOICES.findIndex(({ value }) => value === before),
  );
  const chosen = name.toLowerCase() || (await pick(ui, { title: "Theme", choices: THEME_CHOICES, index, preview }));
  if (chosen) await save(ui, { key: "theme", form: "value" }, chosen);
  else preview(before);
}

/** The value can be corrected until it is taken. */
function edit(ui: Ui, row: SettingRow, now: string): void {
  const field = new Field(now);
  const panel: Panel = {
    place: "bottom",
    draw: (width, height) => ({
      title: style.strong(safeLine(row.key)),
      rows: [
        ...hang("  ", wrap(style.faint(safe(row.summary)), width - 2)),
        ...field.draw(width, height >> 1, row.form === "switch" ? "on or off" : safeLine(row.hint ?? "")),
      ],
      hints: [`${keyLabel("confirm")} saves`, `${keyLabel("cancel")} closes`, "empty is the default"],
    }),
    input(input) {
      if (pressed(input, "confirm")) ui.attempt(save(ui, row, field.text.trim()).then(panel.cancel));
      else field.input(input);
    },
    cancel: () => ui.close(panel),
  };
  ui.show(panel);
}

export async function settings(ui: Ui, text: string): Promise<void> {
  const { host, info } = ui.session;
  const [all, values] = await Promise.all([
    host.call("settings.describe", {}),
    host.call("settings.list", { cwd: info.cwd }),
  ]);
  // One with no variable is only a flag.
  const rows = all.filter(({ variable }) => variable);
  const [, name, value] = /^(\S+)(?:\s+(.*))?$/s.exec(text) ?? [];
  const choices = rows.map((row) => {
    const now = written(values.findLast(({ key }) => key === row.key)?.value ?? row.default);
    return { label: safeLine(now ? `${row.key} = ${now}` : row.key), detail: safeLine(row.summary), value: row };
  });
  const row = name
    ? rows.find(({ key }) => key.toLowerCase() === name.toLowerCase())
    : await pick(ui, { title: "Settings", choices, verb: "changes" });
  if (name && !row) {
    const [likely] = nearest(
      name,
      rows.map(({ key }) => key),
    );
    throw badUsage(`"${name}" is not a setting. Did you mean ${likely}?`);
  }
  if (!row) return;
  // What a project, a folder or a variable says must not be copied into the user's own file.
  const isOwn = ({ key, source, forFolder }: SettingValue): boolean =>
    key === row.key && !forFolder && source !== row.variable && source !== `${info.cwd}/.hearth/settings.json`;
  if (value) await save(ui, row, value);
  else edit(ui, row, written(values.find(isOwn)?.value));
}
