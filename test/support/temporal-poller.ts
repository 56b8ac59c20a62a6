// A worker that prints each ticket and keeps it until its input ends. Tests compile it, as Hearth is compiled.
import { openPoller } from "../../src/plugins/workers/temporal/poller.ts";

const [folder = "", address = "", home = "", queue = ""] = process.argv.slice(2);
const ended = Bun.stdin.text();
const poller = await openPoller(
  { folder, address, namespace: "default", env: process.env },
  {
    home,
    async take({ thread }) {
      console.log(`took ${thread}`);
      await ended;
      return { is: "over" };
    },
    trouble: (cause) => console.log(cause),
  },
);
poller.poll([queue]);
await ended;
await poller.close();
