import { resolve } from "node:path";
import { isatty } from "node:tty";
import { HOW_TO_PUBLISH, signInLink } from "../../client/sign-in-link.ts";
import { badUsage } from "../../protocol/errors.ts";
import type { Host } from "../../protocol/methods.ts";
import { print, report, writeStyled } from "./print.ts";
import type { Subcommand } from "./subcommand.ts";

const LISTENING = ["host", "port", "tlsCert", "tlsKey", "publicUrl", "tailscale", "insecure"];
/** A camera wants dark on light, whatever the terminal's theme is. */
const WHITE_ON_BLACK = "\x1b[38;5;231;48;5;16m";

/** A server that is started here gets none of this run's variables, so they go as flags too. */
async function serveFlags(host: Host, options: Record<string, unknown>): Promise<string[]> {
  const rows = await host.call("settings.describe", {});
  const flagOf = (key: string): string => `--${rows.find((row) => row.key === key)?.flag}`;
  const other = Object.keys(options).find((key) => !LISTENING.includes(key));
  if (other) throw badUsage(`${flagOf(other)} goes with hearth serve, which can be started first.`);
  const values = await host.call("settings.list", { cwd: "/", options });
  // A proxy or another machine is aimed at the usual port. Otherwise the browser's session is on the last one.
  const aimedAt = values.some(({ key }) => ["port", "host", "publicUrl"].includes(key));
  return [...values, ...(aimedAt ? [] : [{ key: "port", value: 0 }])].flatMap(({ key, value }) => {
    if (!LISTENING.includes(key) || value === false) return [];
    if (value === true) return flagOf(key);
    return [flagOf(key), key.startsWith("tls") && !/^~/.test(`${value}`) ? resolve(`${value}`) : `${value}`];
  });
}

export const webCommand: Subcommand = {
  group: "web",
  forUser: true,
  summary: "open the page, signed in, and show a QR code for a phone",
  async run(_, { host, options, flags }) {
    const { started } = await host.call("host.serve", { flags: await serveFlags(host, options) });
    if (!started && Object.keys(options).length > 0) report("A server runs already, so the flags change nothing.");
    const { url, publicUrl, pid } = await host.call("access.address", {});
    // Each way has a code of its own, so that taking one leaves the others.
    const linkOf = async (base: string): Promise<string> => signInLink(base, await host.call("access.invite", {}));
    const [link, publicLink] = [await linkOf(url), publicUrl && (await linkOf(publicUrl))];
    if (flags.json || !isatty(1))
      return { data: { link, publicLink }, text: publicLink ? `${link}\n${publicLink}` : link };
    const opened = await host.call("access.open", { link: await linkOf(url) });
    print(`${opened ? "Opening your browser. If nothing comes up, use" : "On this machine, open"}:\n\n  ${link}\n`);
    if (publicLink) {
      const rows = (await import("uqr")).renderUnicodeCompact(publicLink, { border: 2 }).split("\n");
      print("On a phone, scan this:\n");
      writeStyled(rows.map((row) => `  ${WHITE_ON_BLACK}${row}\x1b[0m\n`).join(""));
      print(`\n  ${publicLink}\n`);
    }
    print("A link signs one browser in, within five minutes.");
    if (!publicLink) print(`\n${HOW_TO_PUBLISH.why}\nEnd it (kill ${pid}), and run one of:`);
    if (!publicLink) for (const command of HOW_TO_PUBLISH.commands) print(`  ${command}`);
    return undefined;
  },
};
