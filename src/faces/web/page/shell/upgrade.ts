import { effect, signal } from "@preact/signals";
import { connection } from "./link.ts";

/** The server has another page than this one. */
export const outdated = signal(false);

/** Undefined where the browser allows none, as on plain HTTP. */
export const worker: Promise<ServiceWorkerRegistration | undefined> = Promise.resolve()
  .then(() => navigator.serviceWorker.register("worker.js"))
  .catch(() => undefined);

const ownFiles = [...document.querySelectorAll("script[src], link[rel=stylesheet]")].map(
  (element) => element.getAttribute("src") ?? element.getAttribute("href") ?? "",
);

async function compare(untouched: boolean): Promise<void> {
  const response = await fetch("./");
  const html = await response.text();
  if (!response.ok || response.redirected || ownFiles.every((name) => html.includes(name))) return;
  // The new worker has the new page at hand, so that the reload gets it even if the server is slow.
  await (await worker)?.update().catch(() => {});
  const again = sessionStorage.getItem("hearth:reloaded") === ownFiles.join();
  outdated.value = !untouched || again;
  if (outdated.value) return;
  sessionStorage.setItem("hearth:reloaded", ownFiles.join());
  location.reload();
}

/** A page that came from the worker's store is replaced at once. One that has been in use offers it. */
export function watchUpgrades(): () => void {
  let connections = 0;
  return effect(() => {
    if (connection.value === "connected") compare(connections++ === 0).catch(() => {});
  });
}

// A notification was tapped while the page was open.
navigator.serviceWorker?.addEventListener("message", ({ data }) => {
  location.hash = data.hash;
});
