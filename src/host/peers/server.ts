import { closeSync, openSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { HearthError } from "../../protocol/errors.ts";
import { oneLine } from "../../protocol/text.ts";
import { within } from "../../protocol/waiting.ts";
import { awaitLock } from "../../store/lock.ts";
import type { Services } from "../services.ts";
import { answers, type Peers } from "./peers.ts";
import type { Peer } from "./socket.ts";

const START_MS = 15_000;
const POLL_MS = 10;

const ON_DEMAND = ["--on-demand"];

type Server = { server: Peer; url: string; started?: boolean };

/** One that listens is the server however slow it is, since no other could start beside it. */
export async function runningServer(peers: Peers): Promise<Server | undefined> {
  for (const { id, pid, url } of peers.list()) {
    const server = url && (await peers.connect(id));
    if (!server) continue;
    const answered = answers(server);
    if (!(await within(answered, START_MS)))
      throw new HearthError("no_server", `The server (process ${pid}) does not answer. If it is suspended, resume it.`);
    if (await answered) return { server, url };
  }
  return undefined;
}

/** The server of this data folder. If none runs, one is started that outlives this process. */
export async function serverOf(peers: Peers, { paths, env }: Services, flags = ON_DEMAND): Promise<Server> {
  const known = await runningServer(peers);
  if (known) return known;
  using _ = await awaitLock(join(paths.data, "serve.lock"));
  const found = await runningServer(peers);
  if (found) return found;
  const logFile = join(paths.data, "serve.log");
  const log = openSync(logFile, "w", 0o600);
  const self = [process.execPath, ...(Bun.isStandaloneExecutable ? [] : [...process.execArgv, Bun.main])];
  const child = Bun.spawn([...self, "serve", ...flags], {
    cwd: paths.home,
    // The server has another folder, and a variable that holds a setting is meant for this run alone.
    env: {
      ...Object.fromEntries(Object.entries(env).filter(([name]) => !/^HEARTH_(?!TOKEN$|ENGINES$)/.test(name))),
      ...(env.HEARTH_HOME && { HEARTH_HOME: paths.data }),
    },
    stdio: ["ignore", log, log],
    detached: true,
  });
  closeSync(log);
  child.unref();
  for (const end = performance.now() + START_MS; performance.now() < end; await Bun.sleep(POLL_MS)) {
    // It also ends when the user's own server was quicker.
    const hasEnded = child.exitCode !== null || child.signalCode !== null;
    const started = await runningServer(peers);
    if (started) return { ...started, started: !hasEnded };
    if (hasEnded) break;
  }
  child.kill();
  const said = readFileSync(logFile, "utf8").replace(/^hearth: /, "");
  throw new HearthError("no_server", `The server did not start. ${oneLine(said, 400)}`);
}
