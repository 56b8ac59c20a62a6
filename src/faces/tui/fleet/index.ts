import type { FleetStart } from "../../../client/start.ts";
import { outcomeOf } from "../../../client/subcommand.ts";
import type { TerminalSettings } from "../../../plugins/composer/contract.ts";
import type { Member } from "../../../plugins/fleet/contract.ts";
import type { Host } from "../../../protocol/methods.ts";
import { readBindings } from "../terminal/bindings.ts";
import { Display } from "../terminal/display.ts";
import { watchEndings } from "../terminal/endings.ts";
import { rebind } from "../terminal/keys.ts";
import { Dashboard } from "./dashboard.ts";
import { attach } from "./sit.ts";

/** Runs the dashboard, or sits in one member, until the user leaves. The members go on. */
export async function runFleet(host: Host, start: FleetStart): Promise<number> {
  const { cwd, options } = start;
  const values = await host.call("settings.list", { cwd, options });
  const settings: Partial<TerminalSettings> = Object.fromEntries(values.map(({ key, value }) => [key, value]));
  if (start.attach !== undefined) {
    const { data } = await outcomeOf(host, { group: "fleet", verb: "attach", words: [start.attach], cwd });
    return attach(host, data as Member, start);
  }
  const { promise: ended, resolve: quit, reject: crash } = Promise.withResolvers<number>();
  const display = new Display(false);
  display.configure({ theme: settings.theme ?? "auto", mouse: settings.mouse ?? true });
  rebind(readBindings(settings.keys).bindings);
  const dashboard = new Dashboard(host, start, display, quit, settings.notify ?? true);
  const restore = (): void => {
    try {
      display.stop();
    } catch {
      // After a hang-up there is no terminal to restore.
    }
  };
  using _ = watchEndings(display, { quit, crash, restore });
  try {
    display.start(dashboard);
    dashboard.run().catch(crash);
    return await ended;
  } finally {
    dashboard.leave();
    restore();
  }
}
