import { computed, effect, signal } from "@preact/signals";
import { stored } from "./stored.ts";

const query = matchMedia("(prefers-color-scheme: dark)");
const system = signal(query.matches);
query.addEventListener("change", ({ matches }) => {
  system.value = matches;
});

const chosen = stored<boolean | undefined>("dark", undefined);

export const dark = computed(() => chosen.value ?? system.value);

/** Going back to the system's own theme follows the system again. */
export function switchTheme(): void {
  chosen.value = dark.value === system.value ? !dark.value : undefined;
}

effect(() => {
  document.documentElement.dataset.theme = dark.value ? "dark" : "light";
  // The colour of the browser's own bar, which is that of --page.
  document.querySelector("meta[name=theme-color]")?.setAttribute("content", dark.value ? "#171412" : "#faf8f5");
});
