import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { newKey } from "../../../../client/http.ts";
import type { Project } from "../../../../plugins/projects/contract.ts";
import { toFailure } from "../../../../protocol/errors.ts";
import { host } from "../shell/link.ts";
import { folderName } from "./paths.ts";
import { Problem, useTrying } from "./problem.tsx";

const WAYS = {
  create: { title: "An empty folder", action: "Create", source: "" },
  link: { title: "A folder that exists", action: "Link", source: "Folder" },
  clone: { title: "A git repository", action: "Clone", source: "URL, or owner/repo on GitHub" },
};

export interface Origin {
  verb: keyof typeof WAYS;
  source: string;
}

interface Props {
  origin: Origin;
  setOrigin(origin: Origin): void;
  done(path: string): void;
}

export function NewProject({ origin, setOrigin, done }: Props): JSX.Element {
  const { verb, source } = origin;
  const [name, setName] = useState("");
  const [progress, setProgress] = useState<string>();
  const { problem, run } = useTrying();
  const running = useRef<string | undefined>(undefined);
  const interrupt = (): void => {
    if (running.current) host.call("subcommand.interrupt", { id: running.current }).catch(() => {});
  };
  useEffect(() => interrupt, []);
  const usual = verb === "create" || !source.trim() ? "" : folderName(source.trim()).replace(/^.*:|\.git$/g, "");
  const make = async (): Promise<void> => {
    const id = newKey();
    running.current = id;
    setProgress("Working…");
    const leave = host.subscribe((event) => {
      if (event.thread === id && event.type === "activity" && "label" in event.activity)
        setProgress(event.activity.label);
    });
    const [chosen, from] = [name.trim() || usual, source.trim()];
    const words = { create: [chosen], link: [chosen, from], clone: [from, chosen] }[verb];
    try {
      const { data } = await host.call("subcommand.run", {
        id,
        group: "projects",
        verb,
        words,
        cwd: "/",
        attended: false,
      });
      done((data as Project).path);
    } catch (error) {
      if (toFailure(error).code !== "unreachable") throw error;
      throw new Error("The link was lost, and it may be done all the same. See Recent.");
    } finally {
      leave();
      running.current = undefined;
      setProgress(undefined);
    }
  };
  return (
    <form
      class="stack"
      onSubmit={(event) => {
        event.preventDefault();
        run(make);
      }}
    >
      <label class="field">
        <span>From</span>
        <select
          value={verb}
          onChange={({ currentTarget }) => setOrigin({ verb: currentTarget.value, source } as Origin)}
        >
          {Object.entries(WAYS).map(([value, { title }]) => (
            <option key={value} value={value}>
              {title}
            </option>
          ))}
        </select>
      </label>
      {WAYS[verb].source && (
        <label class="field">
          <span>{WAYS[verb].source}</span>
          <input
            required
            autocapitalize="off"
            spellcheck={false}
            value={source}
            onInput={({ currentTarget }) => setOrigin({ verb, source: currentTarget.value })}
          />
        </label>
      )}
      <label class="field">
        <span>Project name</span>
        <input
          required={!usual}
          autocapitalize="off"
          placeholder={usual}
          value={name}
          onInput={({ currentTarget }) => setName(currentTarget.value)}
        />
      </label>
      <Problem text={problem} />
      <div class="dialog-actions">
        <span class="grow clip faint small" role="status">
          {progress}
        </span>
        {progress && (
          <button type="button" class="button" onClick={interrupt}>
            Stop
          </button>
        )}
        <button type="submit" class="button primary" disabled={!!progress}>
          {WAYS[verb].action}
        </button>
      </div>
    </form>
  );
}
