import { afterAll, describe, expect, test } from "bun:test";
import { chmodSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { createSecureServer } from "node:http2";
import { connect } from "node:net";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { createServer } from "node:tls";
import { freePort } from "../../src/engines/launch.ts";
import { packagesFolder, requirePackages } from "../../src/plugins/workers/temporal/packages.ts";
import { openPoller } from "../../src/plugins/workers/temporal/poller.ts";
import type { Ticket, Verdict } from "../../src/plugins/workers/temporal/port.ts";
import { openQueue } from "../../src/plugins/workers/temporal/queue.ts";
import { certificate } from "../support/certificate.ts";
import { until } from "../support/program.ts";
import { scratch } from "../support/scratch.ts";
import { providePackages, startTemporal } from "../support/temporal.ts";

const folder = scratch();
await providePackages(folder);
const server = await startTemporal();
const temporal = { folder, address: server.address, namespace: "default", env: {} };
const queue = await openQueue(temporal);
afterAll(async () => {
  await queue.close();
  await server.stop("SIGKILL");
});

const OVER: Verdict = { is: "over" };

/** Queues a run whose id, thread and task queue all have that name. */
const add = (name: string, more: Partial<Ticket> = {}, to = queue) =>
  to.add(name, { thread: name, round: 1, queue: name, silenceSeconds: 60, ...more });
const stateOf = async (id: string, of = queue) => (await of.states([id])).get(id);
async function closed(id: string, of = queue) {
  while ((await stateOf(id, of)) === "open") await Bun.sleep(50);
  return stateOf(id, of);
}

async function worker(
  home: string,
  queues: string[],
  take: (ticket: Ticket, times: number) => Verdict | Promise<Verdict> = () => OVER,
  at = temporal,
) {
  const tickets: Ticket[] = [];
  const troubles: (string | undefined)[] = [];
  const poller = await openPoller(at, {
    home,
    take: async (ticket) => take(ticket, tickets.push(ticket)),
    trouble: (cause) => void troubles.push(cause),
  });
  poller.poll(queues);
  return { tickets, troubles, poller, [Symbol.asyncDispose]: () => poller.close() };
}

/** The offers, pauses and timeouts in a workflow's history. */
async function course(id: string): Promise<string[]> {
  const [{ events }] = JSON.parse(await server.history(id));
  return events.flatMap(
    (event) =>
      event.activityTaskScheduledEventAttributes?.taskQueue.name ??
      event.timerStartedEventAttributes?.startToFireTimeout ??
      event.activityTaskTimedOutEventAttributes?.failure.timeoutFailureInfo.timeoutType ??
      [],
  );
}

describe("the packages", () => {
  const dialog = (answer?: string) => {
    const asked: string[] = [];
    const choose = async ({ text }) => asked.push(text) && answer;
    return { asked, signal: new AbortController().signal, progress() {}, warn() {}, choose };
  };
  const withNpm = (script: string) => {
    const bin = scratch({ npm: `#!/bin/sh\n${script}` });
    chmodSync(join(bin, "npm"), 0o755);
    return { folder: scratch(), env: { PATH: `${bin}:${process.env.PATH}` } };
  };

  test("are not installed unasked, and all that needs them says how", async () => {
    const site = withNpm("exit 1");
    const advice = /Temporal's npm packages.*300 MB.*hearth worker install/;
    const refusing = dialog("No");
    await expect(requirePackages(site)).rejects.toThrow(advice);
    await expect(requirePackages(site, refusing)).rejects.toThrow(advice);
    await expect(openQueue({ ...temporal, ...site })).rejects.toThrow(advice);
    await expect(worker("none", [], undefined, { ...temporal, ...site })).rejects.toThrow(advice);
    expect(refusing.asked).toEqual([expect.stringContaining(site.folder)]);
    expect(readdirSync(site.folder)).toEqual([]);
  });

  test("a failed install gives npm's reason and leaves nothing", async () => {
    const site = withNpm("mkdir node_modules; echo no space left; exit 1");
    await expect(requirePackages(site, dialog("Install"))).rejects.toThrow(/npm could not install.*no space left/);
    expect(readdirSync(site.folder)).toEqual([]);
  });

  test("two installs at once leave one, and nobody is asked again", async () => {
    const site = withNpm(`ln -s '${packagesFolder({ folder })}/node_modules' node_modules`);
    await Promise.all([requirePackages(site, undefined, true), requirePackages(site, dialog("Install"))]);
    const again = dialog();
    await requirePackages(site, again);
    expect(again.asked).toEqual([]);
    expect(readdirSync(site.folder)).toEqual(["temporal-1.28.0"]);
    expect(readdirSync(packagesFolder(site)).sort()).toEqual([expect.stringMatching(/^built-\w+$/), "node_modules"]);
  });
});

describe.concurrent("a workflow", () => {
  test("is one however often it is added, ends with `over`, and can then be added anew", async () => {
    await Promise.all([add("once"), add("once")]);
    expect(await stateOf("once")).toBe("open");
    await using one = await worker("once-home", ["once"]);
    expect(await closed("once")).toBe("ended");
    await add("once", { round: 2 });
    expect(await closed("once")).toBe("ended");
    expect(one.tickets).toEqual([1, 2].map((round) => ({ thread: "once", round, queue: "once", silenceSeconds: 60 })));
  });

  test("that is declined is offered again at once, and with pauses if that goes on", async () => {
    await using _ = await worker("shy-home", ["shy"], (_, times) => (times <= 5 ? { is: "declined" } : OVER));
    await add("shy", { home: "shy-home" });
    await closed("shy");
    expect(await course("shy")).toEqual(["shy-home", "shy", "shy", "shy", "0.500s", "shy", "1s", "shy"]);
  });

  test("goes to the worker that has the run, also when that polls no shared queue", async () => {
    await using _ = await worker("moved-a", ["moved"], () => ({ is: "elsewhere", home: "moved-b" }));
    await using owner = await worker("moved-b", []);
    await add("moved");
    await closed("moved");
    expect(await course("moved")).toEqual(["moved", "moved-b"]);
    expect(owner.tickets).toHaveLength(1);
  });

  test("backs off after a failure or a throw, and its history has no word of either", async () => {
    await using _ = await worker("bad-home", ["bad"], (_, times) => {
      if (times === 1) throw new Error("SECRET");
      return { is: times === 2 ? "failed" : "over", why: "SECRET" } as Verdict;
    });
    await add("bad", { prompt: "SECRET" } as Partial<Ticket>);
    await closed("bad");
    expect(await course("bad")).toEqual(["bad", "0.500s", "bad", "1s", "bad"]);
    const history = await server.history("bad");
    expect(history).toContain(JSON.stringify('{"is":"failed"}'));
    expect(history).not.toContain("SECRET");
  });

  test("is given up at the twentieth failure, with no path in its history", async () => {
    await using one = await worker("lost-home", ["lost"], () => ({ is: "failed" }));
    const inputs = [
      { thread: "lost", round: 1, queue: "lost", silenceSeconds: 60 },
      { failures: 19, bounces: 0 },
    ].flatMap((input) => ["--input", JSON.stringify(input)]);
    await server.cli("workflow", "start", "-w", "lost", "--type", "hearthRun", "-t", "hearth-workflows", ...inputs);
    expect(await closed("lost")).toBe("ended");
    expect(one.tickets).toHaveLength(1);
    const history = await server.history("lost");
    expect(history).toContain("Given up after 20 failures.");
    for (const path of [homedir(), dirname(folder), "bundle.js"]) expect(history).not.toContain(path);
  });

  test("continues as new before its history is long", async () => {
    // A failure between the bounces keeps the pauses short.
    const take = (_, times: number): Verdict => (times > 16 ? OVER : { is: times % 5 ? "declined" : "failed" });
    await using one = await worker("long-home", ["long"], take);
    await add("long");
    expect(await closed("long")).toBe("ended");
    expect(one.tickets).toHaveLength(17);
    const [{ events }] = JSON.parse(await server.history("long"));
    const [, carried] = events[0].workflowExecutionStartedEventAttributes.input.payloads;
    expect(JSON.parse(carried.data).failures).toBeGreaterThan(1);
    expect(events.length).toBeLessThan(50);
  });

  test("whose home does not answer goes to the shared queue", async () => {
    await using _ = await worker("orphan-other", ["orphan"]);
    await add("orphan", { home: "orphan-dead", silenceSeconds: 2 });
    await closed("orphan");
    expect(await course("orphan")).toEqual(["orphan-dead", "TIMEOUT_TYPE_SCHEDULE_TO_START", "orphan"]);
  });

  test("outlasts the silence by heartbeats, also while its poller closes", async () => {
    const one = await worker("slow-home", ["slow"], () => Bun.sleep(6000).then(() => OVER));
    await using _ = await worker("slow-other", []);
    await add("slow", { silenceSeconds: 3 });
    await until(() => one.tickets.length);
    await one.poller.close();
    await closed("slow");
    expect(await course("slow")).toEqual(["slow"]);
  });

  test("can be cancelled by Hearth or in Temporal, which does not stop the run", async () => {
    const done = Promise.withResolvers<Verdict>();
    await using one = await worker("ended-home", ["ended"], () => done.promise);
    await Promise.all([add("ours", { queue: "ended" }), add("theirs", { queue: "ended" })]);
    await until(() => one.tickets.length === 2);
    for (const id of ["ours", "ours", "never"]) await queue.cancel(id);
    await server.cli("workflow", "cancel", "-w", "theirs");
    const states = [await stateOf("ours"), await closed("theirs"), await stateOf("never")];
    done.resolve(OVER);
    expect(states).toEqual(["cancelled", "cancelled", "unknown"]);
  });

  test("waits in the queue while the worker is full", async () => {
    const ids = ["full-1", "full-2", "full-3", "full-4"];
    for (const id of ids) await add(id, { queue: "full" });
    let running = 0;
    let most = 0;
    await using one = await worker("full-home", ["full"], async () => {
      one.poller.poll([]);
      most = Math.max(most, ++running);
      await Bun.sleep(200);
      running--;
      one.poller.poll(["full"]);
      return OVER;
    });
    for (const id of ids) await closed(id);
    expect(most).toBe(1);
    expect(one.tickets.map(({ thread }) => thread).sort()).toEqual(ids);
  });
});

test("the states of many workflows", async () => {
  const ids = Array.from({ length: 40 }, (_, index) => `many-${index}`);
  await Promise.all(ids.map((id) => add(id, { queue: "many" })));
  await queue.cancel("many-0");
  await until(async () => (await queue.states(ids)).get("many-0") === "cancelled");
  const states = await queue.states([...ids, "absent"]);
  expect([...states.values()]).toEqual(["cancelled", ...Array(39).fill("open"), "unknown"]);
  await Promise.all(ids.map((id) => queue.cancel(id)));
});

describe("a compiled program", async () => {
  const program = join(scratch(), "poller");
  const compile = { outfile: program, autoloadDotenv: false, autoloadBunfig: false };
  const entrypoints = [join(import.meta.dir, "../support/temporal-poller.ts")];
  await Bun.build({ entrypoints, format: "esm", bytecode: true, minify: true, compile });

  async function holding(name: string, silenceSeconds: number, packages = folder) {
    // A proxy where nothing listens.
    const proxy = `http://127.0.0.1:${freePort()}`;
    const env = { PATH: process.env.PATH, HOME: scratch(), http_proxy: proxy, https_proxy: proxy, grpc_proxy: proxy };
    const out = join(scratch(), "out");
    const child = Bun.spawn([program, packages, server.address, `${name}-first`, name], {
      cwd: scratch(),
      env,
      stdio: ["pipe", Bun.file(out), "pipe"],
    });
    await add(name, { silenceSeconds });
    await until(() => readFileSync(out, "utf8") || child.exitCode !== null);
    expect(readFileSync(out, "utf8")).toBe(`took ${name}\n`);
    return child;
  }

  test("bundles the packages, polls past a proxy variable, prints nothing and ends by itself", async () => {
    const fresh = { folder: scratch() };
    mkdirSync(packagesFolder(fresh));
    symlinkSync(join(packagesFolder({ folder }), "node_modules"), join(packagesFolder(fresh), "node_modules"));
    await using child = await holding("whole", 60, fresh.folder);
    child.stdin.end();
    expect([await child.stderr.text(), await child.exited]).toEqual(["", 0]);
    expect(await server.history("whole")).toContain(JSON.stringify('{"is":"over"}'));
  });

  test.concurrent.each(["SIGKILL", "SIGTERM"] as const)("that dies of %s loses its run to another", async (signal) => {
    await using child = await holding(signal, 2);
    child.kill(signal);
    await child.exited;
    expect(child.signalCode).toBe(signal);
    await using _ = await worker(`${signal}-second`, [signal]);
    expect(await closed(signal)).toBe("ended");
    expect(await course(signal)).toEqual([signal, "TIMEOUT_TYPE_HEARTBEAT", "0.500s", signal]);
  });
});

describe.concurrent("TLS", async () => {
  // The native library refuses an authority's certificate as a server's.
  const { tlsCert, tlsKey } = await certificate("-addext", "basicConstraints=CA:FALSE");
  const identity = { cert: readFileSync(tlsCert), key: readFileSync(tlsKey) };
  const named = { TEMPORAL_TLS_SERVER_NAME: "hearth.test" };
  const trusting = { ...named, TEMPORAL_TLS_SERVER_CA_CERT_PATH: tlsCert };
  async function behind(front, env) {
    await new Promise((listening) => front.listen(0, "127.0.0.1", listening).unref());
    return { ...temporal, address: `127.0.0.1:${front.address().port}`, env };
  }

  test("carries a run when the certificate is trusted, and is refused when not", async () => {
    const front = createServer({ ...identity, ALPNProtocols: ["h2"] }, (outer) => {
      const inner = connect(Number(server.address.split(":")[1]), "127.0.0.1");
      outer.on("error", () => inner.destroy()).pipe(inner);
      inner.on("error", () => outer.destroy()).pipe(outer);
    });
    const at = await behind(front, trusting);
    const [secure, doubting] = [await openQueue(at), await openQueue({ ...at, env: named })];
    await using one = await worker("tls-home", ["tls"], undefined, at);
    await add("tls", {}, secure);
    await until(() => one.tickets.length || one.troubles.length);
    expect(one.troubles).toEqual([]);
    expect(await closed("tls", secure)).toBe("ended");
    expect(await doubting.cancel("tls").catch((error) => error.message)).toMatch(/self.signed certificate/);
    await Promise.all([secure.close(), doubting.close()]);
  });

  test("to a bare IP address asks for a name", async () => {
    const other = await openQueue({ ...temporal, env: { TEMPORAL_TLS: "true" } });
    expect(await other.cancel("x").catch((error) => error.message)).toContain("set TEMPORAL_TLS_SERVER_NAME");
    await other.close();
  });

  test("the API key is sent, and a refusal says where to look", async () => {
    const sent: unknown[] = [];
    const front = createSecureServer(identity).on("stream", (stream, headers) => {
      sent.push(headers.authorization);
      const refusal = { "content-type": "application/grpc", "grpc-status": "7", "grpc-message": "unauthorized" };
      stream.respond(refusal, { endStream: true });
    });
    const other = await openQueue(await behind(front, { ...trusting, TEMPORAL_API_KEY: "dummy" }));
    expect(await other.cancel("x").catch((error) => error.message)).toMatch(
      /refuses access.*TEMPORAL_API_KEY.*unauthorized/,
    );
    expect(sent).toEqual(["Bearer dummy"]);
    await other.close();
  });
});

describe.concurrent("trouble", () => {
  test("an address that stays silent is given up", async () => {
    using mute = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data() {} } });
    const address = `127.0.0.1:${mute.port}`;
    const other = await openQueue({ ...temporal, address });
    expect(await other.cancel("x").catch((error) => error.message)).toBe(
      `Temporal at ${address} did not answer within 5 s.`,
    );
    await other.close();
  });

  test("an unknown namespace is named", async () => {
    const wrong = { ...temporal, namespace: "nowhere" };
    const said = `Temporal at ${server.address} has no namespace "nowhere"`;
    const other = await openQueue(wrong);
    const calls = [add("x", {}, other), other.cancel("x"), other.states(["x"])];
    for (const result of await Promise.allSettled(calls)) expect(result.reason.message).toStartWith(said);
    await other.close();
    await using one = await worker("nowhere", [], undefined, wrong);
    expect(one.troubles).toEqual([expect.stringContaining(said)]);
  });

  test("a certificate that cannot be read is named", async () => {
    const env = { TEMPORAL_TLS_SERVER_CA_CERT_PATH: join(folder, "absent.pem") };
    await expect(openQueue({ ...temporal, env })).rejects.toThrow(/TEMPORAL_ variable.*absent\.pem/);
  });

  test("a Temporal that is down at first, and later killed, is reported, and loses no run", async () => {
    await using own = await startTemporal();
    await own.stop("SIGKILL");
    const at = { ...temporal, address: own.address };
    const refused = expect.stringMatching(`^Temporal at ${own.address} cannot be reached: .*ECONNREFUSED`);
    const other = await openQueue(at);
    const done = Promise.withResolvers<Verdict>();
    await using one = await worker(
      "down-home",
      ["held"],
      ({ thread }) => (thread === "held" ? done.promise : OVER),
      at,
    );
    expect(one.troubles).toEqual([refused]);
    expect(await add("held", {}, other).catch((error) => error.message)).toEqual(refused);

    await own.start();
    await until(() => one.troubles.length === 2);
    await add("held", {}, other);
    await add("waiting", {}, other);
    await until(() => one.tickets.length);
    await own.stop("SIGKILL");
    await until(() => one.troubles.length === 3);
    one.poller.poll(["waiting"]);
    await own.start();
    await until(() => one.tickets.length === 2);
    done.resolve(OVER);
    expect([await closed("waiting", other), await closed("held", other)]).toEqual(["ended", "ended"]);
    expect(one.tickets.map(({ thread }) => thread)).toEqual(["held", "waiting"]);
    expect(one.troubles).toEqual([refused, undefined, refused, undefined]);
    await until(async () => /"thread\W+waiting/.test(await own.histories()));
    await other.close();
  });
});
