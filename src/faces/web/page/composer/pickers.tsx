import type { JSX } from "preact";
import { MODES, type Mode } from "../../../../protocol/entries.ts";
import { attempt } from "../parts/toasts.tsx";
import { runCommand } from "./commands.ts";

export function Pickers({ thread, mode, model }: { thread: string; mode: Mode; model?: string }): JSX.Element {
  return (
    <div class="composer-pickers row">
      <select
        aria-label="Mode"
        value={mode}
        onChange={({ currentTarget }) => {
          attempt(runCommand(thread, `/mode ${currentTarget.value}`));
          // It shows what the gate enforces, so it changes when the thread does.
          currentTarget.value = mode;
        }}
      >
        {MODES.map((name) => (
          <option key={name}>{name}</option>
        ))}
      </select>
      <button
        type="button"
        class="button quiet"
        aria-label={`Model: ${model ?? "choose one"}`}
        onClick={() => attempt(runCommand(thread, "/model"))}
      >
        <span class="clip">{model ?? "Model"}</span>
      </button>
    </div>
  );
}
