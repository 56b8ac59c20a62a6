import { join } from "node:path";
import { openInBrowser } from "../../sdk/browser.ts";
import type { PluginContext } from "../../sdk/plugin.ts";
import { writeAtomic } from "../../store/atomic.ts";

/**
 * Any user of the machine can read a command line, and would be quicker to spend the code than a browser is to start.
 * So the browser is given a file that only the owner can read, which leads on to the link.
 */
export function openPrivately({ folder, env }: PluginContext, link: string): boolean {
  const hasScreen = process.platform === "darwin" ? !env.SSH_CONNECTION : env.DISPLAY || env.WAYLAND_DISPLAY;
  if (!hasScreen && !env.BROWSER) return false;
  const file = join(folder, "open.html");
  const target = Bun.escapeHTML(link);
  const page = `<!doctype html><meta http-equiv="refresh" content="0;url=${target}"><a href="${target}">Open Hearth</a>\n`;
  writeAtomic(file, page, 0o600);
  return openInBrowser(Bun.pathToFileURL(file).href, { ...env, HEARTH_TOKEN: undefined });
}
