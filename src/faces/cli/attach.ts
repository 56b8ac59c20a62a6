import { realpathSync } from "node:fs";
import { resolve } from "node:path";
import { Attachment } from "../../client/attachment.ts";
import { connect } from "../../client/http.ts";
import { HearthError, toFailure } from "../../protocol/errors.ts";
import type { Event } from "../../protocol/events.ts";
import type { Host, Opened } from "../../protocol/methods.ts";
import type { CommandLine } from "./flags.ts";
import { readNamedFile } from "./input.ts";
import { report } from "./print.ts";

const NO_SERVER = "No server runs for this home. Start one with: hearth serve\nOr name one: hearth attach URL";
const NO_TOKEN =
  "That server needs its token, in HEARTH_TOKEN or in a file named by --token-file. On its machine, make one with: hearth tokens add NAME";
/** What is meant as an address, even where it is no valid one. */
const ADDRESS = /^(?:[a-z]+:\/\/\S*|[\w.-]+:\d+\/?)$/i;
/** They run programs or watch files where the thread is, which is not where a client's files are. */
const NOT_LENT = ["check", "verify", "goal"];

const quoted = (word: string): string => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

async function findServer(
  local: Host,
  given?: string,
  file?: string,
): Promise<{ url: string; token: string; nearby: boolean }> {
  if (given && !URL.parse(given)?.host)
    throw new HearthError("usage", `"${given}" is not a URL such as https://box:4328`);
  const announced = (await local.call("host.list", {})).flatMap(({ url }) => url ?? []);
  const url = given ?? announced[0];
  if (!url) throw new HearthError("no_server", NO_SERVER);
  const nearby = announced.some((own) => new URL(own).href === new URL(url).href);
  const named = file === undefined ? process.env.HEARTH_TOKEN : readNamedFile("--token-file", file).toString();
  // The token of this home's file is for this home's server alone.
  const token = named?.trim() || (nearby && file === undefined && (await local.call("access.token", {})));
  if (!token) throw new HearthError("missing_key", NO_TOKEN);
  return { url, token, nearby };
}

/** `hearth attach [URL]`: the server as a host, and the command line that is left for its thread. */
export async function attach(local: Host, line: CommandLine): Promise<{ attachment: Attachment; line: CommandLine }> {
  const { flags } = line;
  const { insecure, ...options } = line.options;
  const [, ...words] = line.words;
  const given = ADDRESS.test(words[0] ?? "") ? words.shift() : undefined;
  const unlent = options.clientTools && NOT_LENT.find((key) => key in options);
  if (unlent)
    throw new HearthError("usage", `--${unlent} does not work with --client-tools: it would run on the server.`);
  const file = flags["token-file"];
  const { url, token, nearby } = await findServer(local, given, file);
  // Only lent tools make --cwd a folder of this machine for certain.
  const folder = resolve((options.clientTools === true && flags.cwd) || ".");
  await local.call("settings.list", { cwd: folder, options });
  const again = [
    given,
    file && ["--token-file", resolve(file)],
    insecure && "--insecure",
    options.clientTools && "--client-tools",
  ];
  const command = ["hearth", "attach", ...again.flat().filter(Boolean)].map((word) => quoted(String(word))).join(" ");
  const attachment = new Attachment((onState) => connect({ url, token, insecure: !!insecure, onState }), local, {
    url,
    command,
    nearby,
    cwd: realpathSync(folder),
    flags: options,
  });
  return { attachment, line: { flags, options, words } };
}

/** For `-p`, which listens before it has a thread: its listeners get that thread's events from its opening on. */
export function forOneRun(attachment: Attachment): Host {
  const listeners = new Set<(event: Event) => void>();
  const publish = (event: Event): void => {
    for (const listener of listeners) listener(event);
  };
  const { host } = new URL(attachment.options.url);
  let thread = "";
  let shown = attachment.state;
  attachment.onChange = () => {
    const { state } = attachment;
    if (state === shown || !thread) return;
    shown = state;
    if (state !== "rejected")
      return report(`hearth: ${host} is ${state === "connected" ? "back" : "unreachable; waiting for it"}.`);
    publish({ type: "failure", thread, error: { code: "unauthorized", message: `${host} rejects the token.` } });
  };
  return {
    async call(name, params) {
      if (name === "thread.wait") return undefined as never;
      if (name === "thread.interrupt") attachment.stopTools();
      const result = await attachment.call(name, params).catch((error: unknown) => {
        if (name !== "thread.interrupt") throw error;
        const message = `Left, and the run may go on. ${toFailure(error).message}`;
        publish({ type: "failure", thread, error: { code: "interrupted", message } });
        // A message that is still being repeated fails with it.
        return attachment.close();
      });
      if (name !== "thread.open") return result as never;
      thread = (result as Opened).info.id;
      const [last] = (await attachment.call("thread.read", { thread, last: 1 })).entries;
      await attachment.follow(thread, publish, { after: last?.seq, entry: last?.id });
      return result as never;
    },
    subscribe(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
    follow: (...given) => attachment.follow(...given),
    close: () => attachment.close(),
  };
}
