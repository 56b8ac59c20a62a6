import type { JSX } from "preact";
import type { Servers, Status } from "../../../../plugins/mcp/contract.ts";
import { count } from "../../../../protocol/text.ts";
import { Code } from "../content/code.tsx";
import { confirmed } from "../parts/dialog.tsx";
import { Empty, Show } from "../parts/states.tsx";
import type { InFolder } from "./folder.tsx";
import { showForm } from "./form.tsx";
import { Act, Badge, facts, Intro, Item, List, type Look, Notes, showDetails } from "./parts.tsx";
import { dataOf, isRunning, run, startJob, useCurrent } from "./run.ts";

const LOOKS: Partial<Record<Status["state"], Look>> = { running: "good", "needs login": "warn", failed: "bad" };

/** No shell reads it: quotes only keep a word with spaces together. */
const wordsOf = (line: string): string[] =>
  (line.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? []).map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));

function add(cwd: string): unknown {
  const local = ({ kind }: Record<string, string>): boolean => kind === "command";
  const remote = (values: Record<string, string>): boolean => !local(values);
  return showForm({
    title: "Add an MCP server",
    action: "Add",
    fields: {
      name: { label: "Name", placeholder: "docs" },
      kind: { label: "Kind", choices: { command: "A program on this machine", url: "A web address" } },
      command: { label: "Command", placeholder: "npx -y some-server", shown: local },
      variables: {
        label: "Variables",
        kind: "secret",
        placeholder: "NAME=value OTHER=value",
        optional: true,
        shown: local,
      },
      url: { label: "Address", placeholder: "https://example.com/mcp", shown: remote },
      header: {
        label: "Header",
        kind: "secret",
        placeholder: "Authorization: Bearer …",
        optional: true,
        shown: remote,
      },
      project: { label: "Save it in this project's .mcp.json, which others may read", kind: "tick" },
    },
    async submit(values) {
      const { name, command, variables, url, header, project } = values;
      // The subcommand tells the parts by their form, and would take one of the wrong form for the command.
      if (local(values) && wordsOf(variables).some((word) => !/^\w+=/.test(word)))
        throw new Error("Write each variable as NAME=value, with quotes around a value that has spaces.");
      if (remote(values) && !/^https?:\/\//i.test(url.trim()))
        throw new Error("An address starts with https:// or http://.");
      const words = local(values)
        ? [...wordsOf(variables), ...wordsOf(command)]
        : [url.trim(), header.trim()].filter(Boolean);
      await run("mcp add", [name.trim(), ...words], { cwd, project: !!project });
      return `Added ${name.trim()}.`;
    },
  });
}

function Server({ cwd, server }: InFolder & { server: Status }): JSX.Element {
  const { name, state, source, savedFor, login, tools, problem } = server;
  const showTools = (): unknown =>
    showDetails(
      `Tools of ${name}`,
      () => dataOf<{ name: string; description: string }[]>("mcp tools", [name], { cwd }),
      (all) =>
        all.length === 0 ? (
          <Empty icon="plug" title="It has no tools" />
        ) : (
          <List of={all}>{(tool) => <Item key={tool.name} title={tool.name} detail={facts(tool.description)} />}</List>
        ),
    );
  const showLog = (): unknown =>
    showDetails(
      `Log of ${name}`,
      () => dataOf<{ text: string }>("mcp log", [name], { cwd }),
      ({ text }) => (text ? <Code text={text} /> : <Empty icon="file" title="It has not run yet" />),
    );
  const remove = async (): Promise<string | undefined> =>
    (await confirmed(`Remove ${name}?`, `It is taken out of ${source}.`, "Remove"))
      ? (await run("mcp remove", [name], { cwd, project: savedFor === "project" })).text
      : undefined;
  const loggingIn = `Logging in to ${name}`;
  // Unattended, it gives the address of its page and opens no browser on the server.
  const logIn = (): void => startJob(loggingIn, "mcp login", [name], { cwd }, false);
  return (
    <Item
      title={name}
      badge={<Badge look={LOOKS[state]}>{state}</Badge>}
      detail={facts(tools !== undefined && count(tools, "tool"), login && "logged in", source)}
      problem={problem}
    >
      {login === false && <Act label="Log in" on={`to ${name}`} busy={isRunning(loggingIn)} run={logIn} />}
      {login && (
        <Act label="Log out" on={`of ${name}`} run={async () => (await run("mcp logout", [name], { cwd })).text} />
      )}
      {state !== "disabled" && <Act label="Tools" on={`of ${name}`} run={showTools} />}
      {state !== "disabled" && <Act label="Log" on={`of ${name}`} run={showLog} />}
      {savedFor && <Act label="Remove" on={name} icon="trash" run={remove} />}
    </Item>
  );
}

export default function McpServers({ cwd }: InFolder): JSX.Element {
  return (
    <>
      <Intro text="Programs and services that give a model more tools. Each is started on its first use.">
        <Act label="Add a server" look="primary" run={() => add(cwd)} />
      </Intro>
      <Show of={useCurrent(() => dataOf<Servers>("mcp list", [], { cwd }))}>
        {({ servers, unused }) => (
          <>
            <Notes of={unused} />
            {servers.length === 0 ? (
              <Empty icon="plug" title="No MCP servers yet" />
            ) : (
              <List of={servers}>{(server) => <Server key={server.name} cwd={cwd} server={server} />}</List>
            )}
          </>
        )}
      </Show>
    </>
  );
}
