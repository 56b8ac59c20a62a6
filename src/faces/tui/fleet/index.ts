import type { FleetStart } from "../../../client/start.ts";
import { outcomeOf } from "../../../client/subcommand.ts";
import type { Member } from "../../../plugins/fleet/contract.ts";
import type { Host } from "../../../protocol/methods.ts";
import { Display } from "../terminal/display.ts";
import { watchEndings } from "../terminal/endings.ts";
import { Dashboard } from "./dashboard.ts";
import { attach } from "./sit.ts";

/** Runs the dashboard, or sits in one member, until the user leaves. The members go on. */
export async function runFleet(host: Host, start: FleetStart): Promise<number> {
  const { cwd, options } = start;
  if (start.attach !== undefined) {
    const { data } = await outcomeOf(host, { group: "fleet", verb: "attach", words: [start.attach], cwd });
    return attach(host, data as Member, start);
  }
  const values = await host.call("settings.list", { cwd, options });
  const display = new Display(false);
  display.apply(Object.fromEntries(values.map(({ key, value }) => [key, value])));
  using endings = watchEndings(display);
  const dashboard = new Dashboard(host, start, display, endings.quit);
  try {
    display.start(dashboard);
    dashboard.run().catch(endings.crash);
    return await endings.ended;
  } finally {
    dashboard.leave();
  }
}
