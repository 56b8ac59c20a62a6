// What Hearth adds to a vendor's agent. The agent is a scripted one, and its own work is not counted.
import { project } from "../test/support/program.ts";
import { hostOf } from "../test/support/rpc.ts";
import { scriptedAgent } from "../test/support/vendors.ts";
import { needsProc, ownUse } from "./process-tree.ts";
import { type Suite, scenario } from "./scenario.ts";

const EVENTS = 4000;

const stream = scenario({
  name: "stream",
  runs: 3,
  only: ["hearth"],
  metrics: {
    event: { label: "CPU for an event from an agent, on to a client, ms", digits: 3, target: { atMost: 1 } },
  },
  async measure({ command }) {
    const agent = scriptedAgent([["Ready."], [{ words: EVENTS }]]);
    const { cwd, env } = project();
    await using host = hostOf(Bun.spawn([...command, "rpc"], { cwd, env, stdio: ["pipe", "pipe", "pipe"] }));
    const { id: thread } = (await host.call("thread.open", { cwd, attended: true, options: agent.options })).info;
    let words = 0;
    await host.follow(thread, (event) => {
      if (event.type === "text" && /^w\d+ $/.test(event.text)) words++;
    });
    const exchange = async (text: string): Promise<void> => {
      await host.call("thread.send", { thread, text });
      await host.call("thread.wait", { thread });
    };
    await exchange("Start");
    const before = ownUse(host.child.pid).cpuMs;
    await exchange("Talk");
    const spent = ownUse(host.child.pid).cpuMs - before;
    if (words !== EVENTS) throw new Error(`${words} of ${EVENTS} events arrived`);
    return { event: spent / EVENTS };
  },
});

export const vendorsSuite: Suite = { prepare: async () => needsProc(), scenarios: [stream] };
