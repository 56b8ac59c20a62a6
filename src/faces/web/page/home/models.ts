import { newKey } from "../../../../client/http.ts";
import { host } from "../shell/link.ts";

/** What the engines that are found can run. */
export async function modelNames(cwd: string): Promise<string[]> {
  const run = { id: newKey(), group: "models", verb: "list", words: [], cwd, attended: false };
  const { data } = await host.call("subcommand.run", run);
  return [...new Set((data as { id: string }[]).map(({ id }) => id))];
}

/** A model that the settings name may be one that no engine lists, such as a hosted one. */
export async function hasModel(): Promise<boolean> {
  const values = await host.call("settings.list", { cwd: "/" });
  return values.some(({ key }) => key === "model") || (await modelNames("/")).length > 0;
}
