// An MCP server of many tools, and many skills.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Host } from "../../src/protocol/methods.ts";
import { prose, randomSource, WORDS, wordOf } from "../content.ts";
import { range } from "../scenario.ts";
import { holds } from "./faces.ts";
import { type Input, saying, type Ways } from "./trial.ts";

const nameOf = (at: number, joint: string): string => [WORDS[at % WORDS.length], wordOf(at)].join(joint);

const listing = (host: Host, cwd: string, group: string, verb: string, ...words: string[]): Promise<unknown> =>
  host.call("subcommand.run", { id: "listing", group, verb, words, cwd, attended: false });

export const tools: Input = {
  name: "tools",
  title: "500 MCP tools",
  sizes: { small: 5, large: 500 },
  async make(count, { place: { cwd }, home, turn }) {
    const random = randomSource(41);
    const property = (at: number): [string, object] => [
      nameOf(at, "_"),
      at % 3
        ? { type: "string", description: prose(at + 1, 1) }
        : { type: "array", items: { enum: WORDS.slice(at % 30) } },
    ];
    const catalogue = range(count).map((at) => ({
      name: at === count - 1 ? "tide_table" : nameOf(at, "_"),
      description: at === count - 1 ? "Gives the times of high water in a harbour." : prose(at + 1, 20 ** random()),
      inputSchema: {
        type: "object",
        properties: Object.fromEntries(range(15 ** random()).map((n) => property(at + n))),
      },
    }));
    const file = join(home, "catalogue.json");
    writeFileSync(file, JSON.stringify(catalogue));
    const server = { command: process.execPath, args: [join(import.meta.dir, "catalogue-server.ts"), file] };
    writeFileSync(join(home, "mcp.json"), JSON.stringify({ mcpServers: { big: server } }));
    const operations: Record<string, Ways> = {
      "First turn": turn(undefined, /mcp__big/),
      "Look up the server": turn(["use", { tool: "mcp__big" }], new RegExp(nameOf(0, "_"))),
      "Search with use": turn(["use", { tool: "harbour water" }], /nearest:\nmcp__big__tide_table/),
      "A call, which starts the server": turn(["use", { tool: "mcp__big__tide_table", args: {} }], /ran tide_table/),
      "The next call": turn(["use", { tool: "mcp__big__tide_table", args: {} }], /ran tide_table/),
      "List the servers": {
        cli: (face) => face.run(["mcp", "list"], `${count}`),
        terminal: (face) => face.say("/mcp ", "running"),
        client: async ({ host }) => holds(await listing(host, cwd, "mcp", "list"), `"tools":${count}`),
        page: (face) => face.go(`manage/mcp?${new URLSearchParams({ cwd })}`, `${count} tools`),
      },
      "List the tools": {
        cli: (face) => face.run(["mcp", "tools", "big"], "tide_table"),
        terminal: (face) => face.say("/mcp tools big", nameOf(0, "_")),
        client: async ({ host }) => holds(await listing(host, cwd, "mcp", "tools", "big"), "tide_table"),
        async page(face) {
          await face.go(`manage/mcp?${new URLSearchParams({ cwd })}`, `${count} tools`);
          await face.click("[aria-label='Tools of big']", nameOf(0, "_"), "dialog");
        },
      },
    };
    return { operations };
  },
};

export const skills: Input = {
  name: "skills",
  title: "1,000 skills",
  sizes: { small: 10, large: 1000 },
  async make(count, { place: { cwd }, home, turn }) {
    const random = randomSource(51);
    const roots = [join(home, "skills"), join(cwd, ".claude/skills"), join(cwd, ".agents/skills")];
    const [sought, about, listed] = ["zymurgy-notes", "Use when brewing.", "abacus-drill"];
    for (const at of range(count)) {
      const [name, description] = at
        ? [at === 2 ? listed : nameOf(at, "-"), prose(at, 6 ** random())]
        : [sought, about];
      const body = range(30 ** random()).map((part) => `## Step ${part + 1}\n\n${prose(at + part + 1, 6)}\n`);
      const text = `---\nname: ${name}\ndescription: >\n  ${description}\nmetadata:\n  version: 1.${at}\n---\n${body.join("\n")}`;
      const folder = join(roots[at % roots.length] ?? "", name);
      mkdirSync(folder, { recursive: true });
      writeFileSync(join(folder, "SKILL.md"), at % 9 ? text : text.replaceAll("\n", "\r\n"));
    }
    const operations: Record<string, Ways> = {
      "First turn": turn(undefined, /Skills are instructions/),
      "The next turn": turn(),
      "Search them": turn(["use", { tool: "skill", args: { query: "brewing" } }], /zymurgy-notes/),
      "Load one": turn(["use", { tool: "skill", args: { name: sought } }], /Step 1/),
      "Load a misspelt one": turn(["use", { tool: "skill", args: { name: "zymurgi-note" } }], /zymurgy-notes/),
      "Run one as a command": turn(undefined, /Follow the skill zymurgy/, `/${sought} now`),
      "Complete its command": {
        terminal: (face) => face.type("/zymu", about),
        client: async ({ host }) => holds(await host.call("command.list", { cwd }), about),
        page: (face) => face.fill("textarea", "/zymu", about, ".composer-completions"),
      },
      "Find it in the palette": {
        terminal: (face) => face.press("C-p", "Commands and actions").then(() => face.type("zymu", about)),
        async page(face) {
          await face.page.keyboard.press("Control+k");
          await face.fill("dialog input", "zymu", about, "dialog");
        },
      },
      List: {
        ...saying("/skills list", listed),
        cli: (face) => face.run(["skills", "list"], about),
        client: async ({ host }) => holds(await listing(host, cwd, "skills", "list"), about),
        page: (face) => face.go(`manage/skills?${new URLSearchParams({ cwd })}`, listed),
      },
    };
    return { operations };
  },
};
