import { rmSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import type { Situation } from "../../policy/effects.ts";
import { EXAMPLE_GLOBS, isSecret, PROTECTED_GLOBS, SECRET_GLOBS } from "../../policy/paths.ts";
import { anchor, parseRules } from "../../policy/rules.ts";
import { isWithin } from "../../workspace/within.ts";
import type { Obstacle } from "./enclosure.ts";
import type { Layout } from "./layout.ts";
import { GIT_CONTROLS, PACKAGES } from "./marks.ts";
import type { Site, Wall } from "./wall.ts";

const SANDBOX_EXEC = "/usr/bin/sandbox-exec";
const SYSTEM = ["/System", "/Library", "/Applications", "/private/var/db", "/private/var/select", "/dev"];
/** Users and groups, logs, and the checking of certificates. Not the keychain, the pasteboard or launchd. */
const SERVICES = [
  "system.opendirectoryd.libinfo",
  "system.opendirectoryd.membership",
  "bsd.dirhelper",
  "logd",
  "trustd.agent",
];

const quoted = (text: string): string => `"${text.replace(/["\\]/g, "\\$&")}"`;
const subpaths = (paths: readonly string[]): string[] => paths.map((path) => `(subpath ${quoted(path)})`);
const rule = (head: string, filters: readonly string[]): string[] =>
  filters.length > 0 ? [`(${head}\n  ${filters.join("\n  ")})`] : [];

/** A glob below a folder as a regular expression, in any letter case. It takes in all below what matches. */
function expressionFor(folder: string, glob: string): string {
  const syntax: Record<string, string> = { "**/": "(.*/)?", "/**": "", "**": ".*", "*": "[^/]*", "?": "[^/]" };
  const plain = (text: string): string => text.replace(/[.*+?^$|(){}[\]\\]/g, "\\$&");
  const source = glob.replace(/\*\*\/|\/\*\*$|\*\*|./gs, (token) => {
    return syntax[token] ?? (/[a-z]/i.test(token) ? `[${token.toLowerCase()}${token.toUpperCase()}]` : plain(token));
  });
  return `^${plain(folder.replace(/\/$/, ""))}/${source}(/.*)?$`;
}

/** A Seatbelt profile, in which the last rule that matches decides. It has never been run on a Mac. */
export function profile(situation: Situation, layout: Layout, site: Pick<Site, "temp" | "cache" | "shelf">): string {
  const { home, workspace, ownFolders, mode, rules } = situation;
  const projects = [...layout.writable, ...layout.around];
  const regex = (folder: string, glob: string): string => `(regex ${quoted(expressionFor(folder, glob))})`;
  const below = (globs: readonly string[]): string[] =>
    projects.flatMap((top) => globs.map((glob) => regex(top, glob)));
  const ruled = (texts: readonly string[], tools: string[]): string[] =>
    parseRules(texts).flatMap(({ tool, pattern = "**" }) => {
      const { base, glob } = anchor(pattern, situation);
      return !tools.includes(tool) ? [] : glob === "**" ? subpaths([base]) : regex(base, glob);
    });
  const harmless = below([...EXAMPLE_GLOBS, ...PACKAGES.map((name) => `**/${name}`)]);
  const opening = rules.allow.filter((text) => isSecret(parseRules([text])[0]?.pattern?.replaceAll("*", "") ?? ""));
  const shared = `(require-not (require-any ${[...harmless, ...ruled(opening, ["read"])].join(" ")}))`;
  const secrets = projects.length ? [`(require-all (require-any ${below(SECRET_GLOBS).join(" ")}) ${shared})`] : [];
  const limits = [...rules.deny, ...rules.ask];
  const inGit = GIT_CONTROLS.flatMap((name) => [name, `modules/**/${name}`, `worktrees/*/${name}`]);
  const guarded = [
    ...below([...PROTECTED_GLOBS.filter((glob) => glob !== "**/.git/**"), ...inGit.map((name) => `**/.git/${name}`)]),
    ...layout.writable.slice(1).flatMap((folder) => inGit.map((name) => regex(folder, name))),
    // The folders themselves, so that none is made, renamed or replaced.
    `(regex ${quoted("/\\.([gG][iI][tT](/modules|/worktrees)?|vscode|claude|config)$")})`,
    ...subpaths([...layout.git.trusted, ...(situation.scripts ?? [])]),
    ...ruled(limits, ["edit", "write"]),
  ];
  const dotFiles = isWithin(home, workspace) ? [regex(home, ".*"), ...subpaths([`${home}/Library`])] : [];
  const own = subpaths(ownFolders.filter((folder) => !isWithin(workspace, folder)));
  const toolchains = subpaths([...SYSTEM, ...layout.toolchains.map((path) => situation.disk.realPath(path))]);
  return [
    "(version 1)",
    "(deny default)",
    "(allow process-exec process-fork file-read-metadata ipc-posix-sem ipc-posix-shm pseudo-tty)",
    "(allow signal process-info* (target same-sandbox))",
    // kern.procargs2 would give the environment of any of the user's processes.
    '(allow sysctl-read (require-not (sysctl-name-prefix "kern.procargs")))',
    ...rule(
      "allow mach-lookup",
      SERVICES.map((name) => `(global-name "com.apple.${name}")`),
    ),
    '(allow network-bind network-inbound (local ip "localhost:*"))',
    '(allow network-outbound (remote ip "localhost:*"))',
    ...rule("allow file-read*", ['(literal "/")', ...subpaths(projects)]),
    ...rule("allow file-write*", mode === "plan" ? [] : subpaths(layout.writable)),
    ...rule("deny file-read-data file-write*", [...dotFiles, ...own]),
    ...rule("allow file-read* file-read-data", [...toolchains, ...subpaths([site.shelf.folder])]),
    ...rule("deny file-read-data file-write*", [...secrets, ...ruled(limits, ["read"])]),
    ...rule("deny file-write*", guarded),
    ...rule("allow file-read* file-read-data file-write*", subpaths([site.temp, site.cache, "/dev/null", "/dev/fd"])),
  ].join("\n");
}

export function probeSeatbelt(): Obstacle | undefined {
  const argv = [SANDBOX_EXEC, "-p", "(version 1)(allow default)", "/usr/bin/true"];
  if (Bun.which(SANDBOX_EXEC) && Bun.spawnSync(argv).success) return undefined;
  return { detail: "sandbox-exec does not work here", fix: "Run Hearth outside any other sandbox." };
}

/** Confines with Seatbelt. Commands share the machine's loopback, so nothing needs forwarding. */
export async function startSeatbelt(site: Site): Promise<Wall> {
  const server = createServer({ allowHalfOpen: true }, site.proxy);
  await new Promise<void>((resolve, reject) => server.on("error", reject).listen(0, "127.0.0.1", resolve));
  const patterns = [...SECRET_GLOBS, ...EXAMPLE_GLOBS.map((glob) => `!${glob}`)];
  return {
    open: true,
    confine: async ({ argv, situation, layout }) => ({
      argv: [SANDBOX_EXEC, "-p", profile(situation, layout, site), ...argv],
      temp: site.temp,
      proxyPort: (server.address() as AddressInfo).port,
      ignored: `${patterns.join("\n")}\n`,
      git: {},
      secrets: [],
      hides: () => false,
    }),
    async close() {
      server.close();
      rmSync(site.folder, { recursive: true, force: true });
    },
  };
}
