import { realpathSync } from "node:fs";
import { resolve } from "node:path";
import { Attachment } from "../../client/attachment.ts";
import { type ConnectionState, connect } from "../../client/http.ts";
import { ownServer } from "../../client/own-server.ts";
import { badUsage, HearthError } from "../../protocol/errors.ts";
import type { Host } from "../../protocol/methods.ts";
import type { CommandLine } from "./flags.ts";
import { readNamedFile } from "./input.ts";

const NO_SERVER = "No server runs for this home. Start one with: hearth serve\nOr name one: hearth attach URL";
const NO_TOKEN =
  "That server needs its token, in HEARTH_TOKEN or in a file named by --token-file. On its machine, make one with: hearth tokens add NAME";
/** What is meant as an address, even where it is no valid one. */
const ADDRESS = /^(?:[a-z]+:\/\/\S*|[\w.-]+:\d+\/?)$/i;
/** They run programs or watch files where the thread is, which is not where a client's files are. */
const NOT_LENT = ["check", "verify", "goal"];

const quoted = (word: string): string => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

interface Found {
  /** Where it listens now. */
  address: URL;
  nearby: boolean;
  dial(onState: (state: ConnectionState) => void): Host;
}

async function findServer(local: Host, insecure: boolean, given?: string, file?: string): Promise<Found> {
  if (given && !URL.parse(given)?.host) throw badUsage(`"${given}" is not a URL such as https://box:4328`);
  const named = (
    file === undefined ? process.env.HEARTH_TOKEN : readNamedFile("--token-file", file).toString()
  )?.trim();
  if (file !== undefined && !named) throw new HearthError("missing_key", NO_TOKEN);
  const own = await ownServer(local, given);
  if (given && named) {
    const dial: Found["dial"] = (onState) => connect({ url: given, token: named, insecure, onState });
    return { address: new URL(given), nearby: !!own, dial };
  }
  if (!own) throw given ? new HearthError("missing_key", NO_TOKEN) : new HearthError("no_server", NO_SERVER);
  const address = new URL(own);
  // Any program can take a port that the server has left.
  const locate = async (): Promise<{ url: string; token: string }> => {
    const url = await ownServer(local, given);
    if (!url) throw new HearthError("unreachable", "This home's server is not running. Start it with: hearth serve");
    address.href = url;
    return { url, token: named || (await local.call("access.token", {})) };
  };
  const first = await locate();
  const dial: Found["dial"] = (onState) => connect({ ...first, locate, insecure, onState });
  return { address, nearby: true, dial };
}

/** `hearth attach [URL]`: the server as a host, and the command line that is left for its thread. */
export async function attach(local: Host, line: CommandLine): Promise<{ attachment: Attachment; line: CommandLine }> {
  const { flags } = line;
  const { insecure, ...options } = line.options;
  const [, ...words] = line.words;
  const given = ADDRESS.test(words[0] ?? "") ? words.shift() : undefined;
  const unlent = options.clientTools && NOT_LENT.find((key) => key in options);
  if (unlent) throw badUsage(`--${unlent} does not work with --client-tools: it would run on the server.`);
  const file = flags["token-file"];
  // Only lent tools make --cwd a folder of this machine for certain.
  const folder = resolve((options.clientTools === true && flags.cwd) || ".");
  const values = await local.call("settings.list", { cwd: folder, options });
  if (values.some(({ key, value }) => key === "localOnly" && value)) {
    if (given && !(await ownServer(local, given)))
      throw new HearthError("local_only", `Local-only is set, and ${given} is not this home's own server.`);
    // The server has another environment.
    options.localOnly = true;
  }
  const again = [
    given,
    file && ["--token-file", resolve(file)],
    insecure && "--insecure",
    options.clientTools && "--client-tools",
  ];
  const command = ["hearth", "attach", ...again.flat().filter(Boolean)].map((word) => quoted(String(word))).join(" ");
  const cwd = realpathSync(folder);
  const { dial, ...server } = await findServer(local, !!insecure, given, file);
  const attachment = new Attachment(dial, local, { ...server, command, cwd, flags: options });
  return { attachment, line: { flags, options, words } };
}
