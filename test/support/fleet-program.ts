import { obedient } from "./fleet.ts";
import { project } from "./program.ts";
import { serveProgram } from "./served.ts";
import { endTerminals } from "./terminals.ts";

/** The compiled program as a server, and `hearth fleet` beside it. */
export async function fleetProgram(flags: string[] = [], model = obedient()) {
  const place = project({}, [model.url]);
  let server = await serveProgram(place, flags);
  const fleet = (...args: string[]) => place.run(["fleet", ...args]);
  return {
    ...place,
    model,
    fleet,
    json: async (...args: string[]) => JSON.parse((await fleet(...args, "--json")).stdout),
    endServer: (signal: NodeJS.Signals) => server.end(signal),
    async startServer() {
      server = await serveProgram(place, flags);
    },
    async [Symbol.asyncDispose]() {
      await server.end("SIGTERM");
      // One that a command has started.
      for (const { pid } of JSON.parse((await place.run(["threads", "running", "--json"])).stdout)) process.kill(pid);
      model[Symbol.dispose]();
      endTerminals(place.home);
    },
  };
}
