import { HearthError } from "../../protocol/errors.ts";
import type { PluginContext } from "../../sdk/plugin.ts";
import type { Running } from "../../sdk/resident.ts";
import type { terminalMethods } from "./contract.ts";
import { pasted, pointed, typed } from "./input.ts";
import { refuseNul } from "./launch.ts";
import { quoted } from "./places.ts";
import { Terminals } from "./terminals.ts";
import { usersSessions } from "./users-tmux.ts";

export async function startTerminals(
  context: PluginContext,
  ending: AbortSignal,
): Promise<Running<typeof terminalMethods>> {
  const terminals = new Terminals(context);
  const { changes, records } = terminals;
  await terminals.load();
  return {
    close: () => terminals.release(),
    handlers: {
      "terminal.start": (launch) => terminals.start(launch),
      "terminal.adopt": ({ session }) => terminals.adopt(session),
      "terminal.close": ({ terminal }) => terminals.close(terminal),
      "terminal.sessions": async () =>
        (await usersSessions(terminals.place())).map(({ session, command, cwd }) => ({ session, command, cwd })),
      async "terminal.watch"({ after, seconds }) {
        await changes.since(after, ending, seconds);
        return { version: changes.version, terminals: terminals.list() };
      },
      async "terminal.activity"({ terminal, after, seconds }) {
        const { feed } = terminals.get(terminal);
        await feed.changes.since(after, ending, seconds);
        return { version: feed.changes.version };
      },
      "terminal.output": async ({ terminal, after, seconds = 0 }) =>
        terminals.get(terminal).read(after, seconds, ending),
      "terminal.screen": async ({ terminal, scrollback = 0 }) => terminals.get(terminal).screen(scrollback),
      "terminal.resize": async ({ terminal, columns, rows }) => terminals.get(terminal).resize(columns, rows),
      "terminal.type": async ({ terminal, base64, client, seq }) => ({
        mark: await terminals.get(terminal).give(typed(base64, client, seq), false),
      }),
      "terminal.point": async ({ terminal, base64 }) => ({
        taken: await terminals.get(terminal).give(pointed(base64), false),
      }),
      async "terminal.paste"({ terminal, key, text, press = [] }) {
        const kept = terminals.get(terminal);
        // tmux's own record goes with the pane, and the program may be started again in another.
        if (records.hasPasted(terminal, key)) return;
        await kept.give(pasted(key, text, press), true);
        records.notePasted(terminal, key);
      },
      async "terminal.attach"({ terminal }) {
        const kept = terminals.get(terminal);
        await kept.target();
        if (!kept.pane) throw new HearthError("exited", "tmux no longer has this terminal.");
        return kept.site.server.attach(kept.pane.window);
      },
      async "terminal.run"({ argv, place }) {
        refuseNul(argv);
        return terminals.place(place).run(`exec ${quoted(...argv)}`);
      },
    },
  };
}
