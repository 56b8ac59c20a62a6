// What fifty terminals cost the server. The tmux that holds them is measured apart, and their programs are not.
import { connect } from "../src/client/http.ts";
import { createHost } from "../src/host/host.ts";
import { terminalsPlugin } from "../src/plugins/terminals/index.ts";
import type { Host } from "../src/protocol/methods.ts";
import { mockServer } from "./mock.ts";
import { type Installed, workplace } from "./peers.ts";
import { needsProc, ownUse, treeUse } from "./process-tree.ts";
import { quantile, range, type Suite, scenario } from "./scenario.ts";
import { serve, TOKEN } from "./server.ts";

const [TERMINALS, READ, KEYS, KEY_PAUSE_MS, IDLE_SECONDS] = [50, 6, 600, 25, 20];
/** Like an agent at work: twenty frames a second, each with five coloured lines, about 12 KB a second in all. */
const BUSY = String.raw`$| = 1; while (1) {
  print map { "\e[38;5;" . $_ . "m" . "word " x 20 . ++$n . "\e[m\r\n" } 1 .. 5; select undef, undef, undef, 0.05 }`;

/** A server whose terminals end with it. `local` has the methods that are not served over HTTP. */
export async function fleetServer(harness: Installed) {
  const model = mockServer(() => ({ text: [] }));
  const place = workplace(harness, model);
  const server = serve(place);
  const http = connect({ url: await server.announced(), token: TOKEN });
  const local = createHost([terminalsPlugin], place.env);
  const start = async (...argv: string[]): Promise<string> =>
    (await local.call("terminal.start", { argv, cwd: place.cwd })).id;
  return {
    http,
    local,
    place,
    start,
    pid: server.child.pid,
    /** The process that is the parent of every pane's shell. */
    async tmux(): Promise<number> {
      const terminal = await start("sh", "-c", 'echo "tmux $(ps -o ppid= -p $PPID)."');
      for (;;) {
        const pid = /tmux +(\d+)\./.exec((await http.call("terminal.screen", { terminal })).text)?.[1];
        if (pid) return local.call("terminal.close", { terminal }).then(() => Number(pid));
      }
    },
    async [Symbol.asyncDispose](): Promise<void> {
      for (const { id } of (await local.call("terminal.watch", {})).terminals)
        await local.call("terminal.close", { terminal: id });
      await Promise.all([http.close(), local.close()]);
      await server[Symbol.asyncDispose]();
      model[Symbol.dispose]();
    },
  };
}

/** Reads a terminal as a browser does, until it ends. */
async function follow(host: Host, terminal: string, onOutput: (base64: string) => void): Promise<void> {
  for (let after: string | undefined; ; ) {
    const output = await host.call("terminal.output", { terminal, after, seconds: 60 }).catch(() => undefined);
    if (!output || output.ended) return;
    onOutput(output.base64);
    after = output.next;
  }
}

/** The share of a core that the server with its helpers, and tmux, use during the work. */
async function cpuDuring(server: number, tmux: number, work: () => Promise<void>): Promise<[number, number]> {
  const [started, ours, theirs] = [performance.now(), treeUse(server).cpuMs, ownUse(tmux).cpuMs];
  await work();
  const share = (cpuMs: number): number => (100 * cpuMs) / (performance.now() - started);
  return [share(treeUse(server).cpuMs - ours), share(ownUse(tmux).cpuMs - theirs)];
}

/** tmux has forked without an exec, for which `ownUse` counts no memory. */
const daemonPeak = async (pid: number): Promise<number> =>
  Number(/VmHWM:\s*(\d+)/.exec(await Bun.file(`/proc/${pid}/status`).text())?.[1]) / 1024;

const busy = scenario({
  name: "busy",
  runs: 3,
  only: ["hearth"],
  metrics: {
    median: { label: `${TERMINALS} busy terminals, ${READ} of them read: median key to echo over HTTP, ms`, digits: 1 },
    p95: { label: "95th percentile, ms", digits: 1, target: { atMost: 8 } },
    memory: { label: "The server's peak memory, MiB", target: { atMost: 150 } },
    tmuxMemory: { label: "tmux's peak memory, MiB" },
    cpu: { label: "The server's CPU, % of a core" },
    tmuxCpu: { label: "tmux's CPU, % of a core" },
  },
  async measure(harness) {
    await using server = await fleetServer(harness);
    const { http } = server;
    const terminals: string[] = [];
    for (const _ of range(TERMINALS)) terminals.push(await server.start("perl", "-e", BUSY));
    const tmux = await server.tmux();
    const reads = terminals.slice(0, READ).map(() => ({ count: 0 }));
    reads.forEach((read, index) => void follow(http, terminals[index] ?? "", () => read.count++));

    const terminal = await server.start("sh", "-c", "stty raw -echo; printf ready; exec cat");
    let awaited = { text: "ready", ...Promise.withResolvers<void>() };
    void follow(http, terminal, (base64) => atob(base64).includes(awaited.text) && awaited.resolve());
    await awaited.promise;
    const times: number[] = [];
    const [cpu, tmuxCpu] = await cpuDuring(server.pid, tmux, async () => {
      for (const key of range(KEYS)) {
        awaited = { text: String.fromCharCode(97 + (key % 26)), ...Promise.withResolvers<void>() };
        const pressed = performance.now();
        const typed = http.call("terminal.type", { terminal, base64: btoa(awaited.text), client: "tab", seq: key + 1 });
        await Promise.all([typed, awaited.promise.then(() => times.push(performance.now() - pressed))]);
        await Bun.sleep(KEY_PAUSE_MS);
      }
    });
    if (reads.some(({ count }) => count < KEYS / 10)) throw new Error("the terminals were not busy");
    const memory = { memory: treeUse(server.pid).peakMiB, tmuxMemory: await daemonPeak(tmux) };
    return { median: quantile(times, 0.5), p95: quantile(times, 0.95), ...memory, cpu, tmuxCpu };
  },
});

const idle = scenario({
  name: "idle",
  runs: 3,
  only: ["hearth"],
  metrics: {
    cpu: {
      label: `${TERMINALS} idle terminals, all read: the server and tmux, % of a core`,
      digits: 2,
      target: { atMost: 1 },
    },
  },
  async measure(harness) {
    await using server = await fleetServer(harness);
    for (const _ of range(TERMINALS)) void follow(server.http, await server.start("cat"), () => {});
    const tmux = await server.tmux();
    await Bun.sleep(3000);
    const [ours, theirs] = await cpuDuring(server.pid, tmux, () => Bun.sleep(IDLE_SECONDS * 1000));
    return { cpu: ours + theirs };
  },
});

const members = scenario({
  name: "members",
  runs: 3,
  only: ["hearth"],
  metrics: {
    idle: {
      label: `${TERMINALS} idle shells as members: the server and tmux, % of a core`,
      digits: 2,
      target: { atMost: 1 },
    },
    wait: { label: "From the end of a command to the end of its wait, 95th percentile, ms", target: { atMost: 50 } },
    busy: { label: "All of them busy: the server's CPU, % of a core" },
    memory: { label: "The server's peak memory, MiB", target: { atMost: 150 } },
  },
  async measure(harness) {
    await using server = await fleetServer(harness);
    const { http, place } = server;
    const names = range(TERMINALS).map((number) => `shell${number}`);
    for (const name of names) await http.call("fleet.spawn", { name, cli: "shell", cwd: place.cwd });
    await http.call("fleet.wait", { members: names });
    const tmux = await server.tmux();
    await Bun.sleep(3000);
    const [ours, theirs] = await cpuDuring(server.pid, tmux, () => Bun.sleep(IDLE_SECONDS * 1000));

    const waits: number[] = [];
    for (const member of names) {
      await http.call("fleet.send", { member, text: "sleep 0.1; date +ended=%s%3N" });
      await http.call("fleet.wait", { members: [member] });
      const returned = Date.now();
      const ended = /ended=(\d+)/.exec((await http.call("fleet.read", { member })).text)?.[1];
      if (!ended) throw new Error("the wait returned before the command had ended");
      waits.push(returned - Number(ended));
    }

    for (const member of names) await http.call("fleet.send", { member, text: `perl -e '${BUSY}'` });
    await Bun.sleep(5000);
    const [busy] = await cpuDuring(server.pid, tmux, () => Bun.sleep(10_000));
    if ((await http.call("fleet.list", {})).some(({ state }) => state !== "working"))
      throw new Error("one was not busy");
    return { idle: ours + theirs, wait: quantile(waits, 0.95), busy, memory: treeUse(server.pid).peakMiB };
  },
});

export const fleetSuite: Suite = {
  prepare: async () => needsProc() ?? (Bun.which("tmux") && Bun.which("perl") ? undefined : "it needs tmux and perl"),
  scenarios: [busy, idle, members],
};
