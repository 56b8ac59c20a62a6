import type { Env } from "../store/paths.ts";

/** False when there is no program to open it with. Other users of the machine can see the URL. */
export function openInBrowser(url: string, env: Env): boolean {
  const opener = Bun.which(env.BROWSER || (process.platform === "darwin" ? "open" : "xdg-open"), { PATH: env.PATH });
  if (opener) Bun.spawn([opener, url], { env, stdio: ["ignore", "ignore", "ignore"], detached: true }).unref();
  return !!opener;
}
