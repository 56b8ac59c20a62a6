// An MCP server on standard input and output that offers the tools of a JSON file, a hundred to a page.
const PAGE = 100;
const tools: unknown[] = await Bun.file(process.argv[2] ?? "").json();

const methods: Record<string, (params: Record<string, string>) => unknown> = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    serverInfo: { name: "catalogue", version: "1" },
    capabilities: { tools: {} },
  }),
  "tools/list"({ cursor = "0" }) {
    const end = Number(cursor) + PAGE;
    return { tools: tools.slice(Number(cursor), end), ...(end < tools.length && { nextCursor: `${end}` }) };
  },
  "tools/call": ({ name }) => ({ content: [{ type: "text", text: `ran ${name}` }] }),
};

for await (const line of console) {
  const { id, method, params = {} } = JSON.parse(line || "{}");
  if (id === undefined) continue;
  const result = methods[method]?.(params);
  const answer = result ? { result } : { error: { code: -32601, message: "Method not found" } };
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
}

export {};
