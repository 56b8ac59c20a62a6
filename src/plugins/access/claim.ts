import { join } from "node:path";
import { HearthError } from "../../protocol/errors.ts";
import type { PluginContext } from "../../sdk/plugin.ts";
import { isAlive, tryLock } from "../../store/lock.ts";
import type { LastServer, Listening } from "./contract.ts";
import { isShared } from "./listening.ts";
import type { Tokens } from "./tokens.ts";

/** For a server that is starting or ending. */
const PATIENCE_MS = 10_000;
/** One that has let go of the lock has its port until its process has ended. */
const EXIT_MS = 2000;
const POLL_MS = 20;

const NOT_IN_ITS_PLACE =
  "Your last one was open to workers, which would not reach this one. Start it again with its flags, or one for this machine alone with: hearth serve";

export const lastServer = ({ storage }: PluginContext): Promise<LastServer | undefined> => storage.get("server");

export async function keepServer({ storage }: PluginContext, listening: Listening, port: number): Promise<void> {
  const server: LastServer = { pid: process.pid, port, onDemand: listening.onDemand, shared: isShared(listening) };
  await storage.update("server", () => server);
}

/** Two servers would both take up the runs of the last one. One that was started on demand gives way to the user's own. */
async function awaitTurn(context: PluginContext, { onDemand }: Listening): Promise<Disposable> {
  const end = performance.now() + PATIENCE_MS;
  let ending: number | undefined;
  for (; ; await Bun.sleep(POLL_MS)) {
    const lock = tryLock(join(context.folder, "server.lock"));
    if (lock) {
      for (const until = performance.now() + EXIT_MS; ending && isAlive(ending) && performance.now() < until; )
        await Bun.sleep(POLL_MS);
      return lock;
    }
    // Unlike `host.list`, this leaves out a record whose process id is now another program's.
    const other = (await context.host.call("host.watch", {})).hosts.find(({ url }) => url);
    const last = await lastServer(context);
    const givesWay = !onDemand && last?.onDemand && last.pid === other?.pid;
    if ((other && !givesWay) || performance.now() > end) {
      const where = other ? `at ${other.url} (process ${other.pid})` : "and is starting or ending";
      throw new HearthError("in_use", `A server already runs ${where}. Use it with: hearth attach`);
    }
    // It may just have ended by itself.
    if (other && other.pid !== ending) await Promise.try(() => process.kill(other.pid, "SIGTERM")).catch(() => {});
    ending = other?.pid ?? ending ?? last?.pid;
  }
}

/** Makes this process the one server of its data folder, for as long as it holds what is returned. */
export async function claim(context: PluginContext, listening: Listening, tokens: Tokens): Promise<Disposable> {
  const last = await lastServer(context);
  const standsIn = listening.onDemand && last?.shared && !last.onDemand && !isShared(listening);
  // It would take the workers' silence for their end, and give up their attempts.
  if (standsIn && (await tokens.holders()).some(({ worker }) => worker))
    throw new HearthError("no_server", NOT_IN_ITS_PLACE);
  return awaitTurn(context, listening);
}
