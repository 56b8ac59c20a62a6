import { existsSync, mkdirSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { badUsage, HearthError } from "../../protocol/errors.ts";
import type { Presence, SubcommandOutcome } from "../../protocol/methods.ts";
import { cleanText, oneLine } from "../../protocol/text.ts";
import { pause } from "../../protocol/waiting.ts";
import type { PluginContext, SubcommandContext } from "../../sdk/plugin.ts";
import { writeAtomic } from "../../store/atomic.ts";
import { trustedProgram } from "../../workspace/disk-git.ts";
import { textOf } from "../../workspace/look.ts";
import { MARK, type Manager, ownManager, type Unit } from "./managers.ts";
import { keysFile, requireInstallable, unitOf } from "./unit.ts";

const PATIENCE_MS = 15_000;
const POLL_MS = 20;
const REPLACE = "End it, and let the service take up its work";

/** The server as a service of the user's own. */
export class Service {
  private readonly unit: Unit;
  private readonly file: string;

  constructor(
    private readonly context: Pick<PluginContext, "host" | "env" | "paths">,
    private readonly manager: Manager = ownManager,
  ) {
    this.unit = unitOf(context.paths, context.env);
    this.file = manager.file(this.unit, context.env);
  }

  private async ask(args: string[]): Promise<string> {
    const { manager, context } = this;
    const program = trustedProgram(manager.program, context.env);
    if (!program)
      throw new HearthError("no_manager", `There is no ${manager.program} here. Have your system run: hearth serve`);
    const child = Bun.spawn([program, ...args], { env: context.env, stderr: "pipe", timeout: 2 * PATIENCE_MS });
    const [output, complaint, code] = await Promise.all([child.stdout.text(), child.stderr.text(), child.exited]);
    if (code === 0) return output;
    const why = oneLine(cleanText(complaint), 300) || `exit code ${code}`;
    throw new HearthError("manager", `${manager.program} ${args.join(" ")} failed: ${why}`);
  }

  private async pid(): Promise<number | undefined> {
    const status = await this.ask(this.manager.status(this.unit)).catch(() => "");
    return Number(this.manager.pid.exec(status)?.[1]) || undefined;
  }

  /** Its socket must answer: after a reboot, the process that a record names can be anyone's. */
  private async server(): Promise<Presence | undefined> {
    for (const presence of await this.context.host.call("host.list", {})) {
      const link =
        presence.url && (await Bun.connect({ unix: presence.socket, socket: { data() {} } }).catch(() => {}));
      if (!link) continue;
      link.end();
      return presence;
    }
    return undefined;
  }

  private async serverOnce(running: boolean, signal: AbortSignal): Promise<Presence | undefined> {
    for (const end = performance.now() + PATIENCE_MS; ; await pause(POLL_MS, signal)) {
      const server = await this.server();
      if (!!server === running || performance.now() > end) return server;
    }
  }

  private requireOwnFile(): void {
    if (existsSync(this.file) && !textOf(this.file).includes(MARK))
      throw badUsage(`Hearth did not write ${this.file}, and leaves it alone. Move it away first.`);
  }

  private requireOutside(server?: Presence): void {
    if (server?.pid === process.pid)
      throw badUsage("That would end the server that is doing it. Run it in a terminal of that machine.");
  }

  async install({ flags, dialog }: Pick<SubcommandContext, "flags" | "dialog">): Promise<SubcommandOutcome> {
    const { manager, unit, file } = this;
    requireInstallable(unit);
    const text = manager.text(unit);
    const steps = manager.start(unit, file);
    const commands = steps.map((args) => [manager.program, ...args].join(" "));
    const shown = (write: string, run: string): string =>
      `${write} ${file}:\n\n${text}\n${run}:\n  ${commands.join("\n  ")}`;
    if (flags["dry-run"]) return { data: { file, text, commands }, text: shown("It would write", "And run") };
    this.requireOwnFile();
    await this.ask(manager.probe);
    const running = await this.server();
    this.requireOutside(running);
    const other = running?.pid === (await this.pid()) ? undefined : running;
    if (other && !flags.replace) {
      const found = `A server already runs at ${other.url} (process ${other.pid}). The service would not have its flags.`;
      if (
        (await dialog.choose?.({
          title: "Replace the server?",
          text: found,
          options: [REPLACE, "Install nothing"],
        })) !== REPLACE
      )
        throw new HearthError("in_use", `${found} To end it and hand its work to the service, add --replace.`);
    }
    if (existsSync(file)) await this.ask(manager.stop(unit)).catch(() => {});
    if (other) process.kill(other.pid, "SIGTERM");
    dialog.progress({ label: "Starting the service" });
    await this.serverOnce(false, dialog.signal);
    for (const folder of [dirname(file), unit.paths.data]) mkdirSync(folder, { recursive: true, mode: 0o700 });
    writeAtomic(file, text, 0o644);
    try {
      for (const args of steps) await this.ask(args);
    } catch (error) {
      await this.discard().catch(() => {});
      throw new HearthError("manager", `${(error as Error).message} No service is installed.`);
    }
    await this.serverOnce(true, dialog.signal);
    const status = await this.status();
    const advice = [`It has none of this shell's keys. Put those it needs in ${keysFile(unit.paths)}`, manager.advice];
    return {
      ...status,
      data: { ...(status.data as object), text, commands },
      text: [shown("Wrote", "Ran"), "", status.text, ...advice].join("\n").trimEnd(),
    };
  }

  private async discard(): Promise<void> {
    // Stopping one that is not loaded is an error, so what counts is whether it still runs.
    await this.ask(this.manager.stop(this.unit)).catch(async (error) => (await this.pid()) && Promise.reject(error));
    rmSync(this.file, { force: true });
    for (const args of this.manager.forget) await this.ask(args).catch(() => {});
  }

  async remove(): Promise<SubcommandOutcome> {
    const { file } = this;
    if (!existsSync(file)) return { data: { file, removed: false }, text: "No service is installed." };
    this.requireOwnFile();
    this.requireOutside(await this.server());
    await this.discard();
    return { data: { file, removed: true }, text: `Removed ${file}. Terminals go on, and threads wait for a server.` };
  }

  async status(): Promise<SubcommandOutcome> {
    const { file, manager, unit } = this;
    const installed = existsSync(file);
    const server = await this.server();
    const running = installed && !!server && server.pid === (await this.pid());
    const outdated = installed && textOf(file) !== manager.text(unit);
    const lines = [
      !installed && "No service is installed. See what one would be with: hearth service install --dry-run",
      running && `The service runs Hearth ${server.version} at ${server.url} (process ${server.pid}).`,
      installed && !running && `The service is installed, but serves nothing. Its log: ${manager.log(unit)}`,
      server && !running && `A server that is no service runs at ${server.url} (process ${server.pid}).`,
      outdated && "It was installed with another program, PATH or folders than these. Renew it: hearth service install",
    ];
    return {
      data: { file, installed, running, outdated, url: server?.url },
      text: lines.filter(Boolean).join("\n"),
      failed: installed && !running,
    };
  }
}
