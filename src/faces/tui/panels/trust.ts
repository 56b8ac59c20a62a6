import { TRUST_MEANS } from "../../../client/approval.ts";
import type { ProjectFile } from "../../../protocol/methods.ts";
import { exposedParts } from "../text/expose.ts";
import { GAP, part, safe, wrap } from "../text/rows.ts";
import { style } from "../text/style.ts";
import type { Ui } from "../ui.ts";
import { Question } from "./question.ts";

/** Shows a project's own settings, and says whether the user trusted them. */
export function askTrust(ui: Ui, { file, text }: ProjectFile): Promise<boolean> {
  const { host, info } = ui.session;
  return new Promise((resolve) => {
    const done = (trusted: boolean): void => {
      ui.close(question);
      resolve(trusted);
    };
    const trust = (): Promise<void> =>
      host.call("project.trust", { cwd: info.cwd, shown: { file, text } }).then(() => done(true));
    const question = new Question(ui, {
      title: "Trust this project?",
      preview: [
        part((width) => wrap(style.strong(safe(file.replace(`${info.cwd}/`, ""))), width)),
        ...exposedParts(text.replace(/^\ufeff/, "").trimEnd()),
        GAP,
        part((width) => wrap(style.faint(TRUST_MEANS), width)),
      ],
      options: [
        { label: "No, go on without them", key: "no", choose: () => done(false) },
        { label: "Yes, use these settings", grants: true, choose: trust },
      ],
      cancel: ["goes on without", () => done(false)],
    });
    ui.show(question);
  });
}
