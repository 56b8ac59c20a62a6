import { newKey } from "../../../../client/http.ts";
import { host } from "../shell/link.ts";

/** What the engines that are found can run. */
export async function modelNames(cwd: string): Promise<string[]> {
  const run = { id: newKey(), group: "models", verb: "list", words: [], cwd, attended: false };
  const { data } = await host.call("subcommand.run", run);
  return [...new Set((data as { id: string }[]).map(({ id }) => id))];
}
