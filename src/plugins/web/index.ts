import * as z from "zod/mini";
import { defineTool } from "../../agent/tool.ts";
import type { Plugin } from "../../sdk/plugin.ts";
import { kinds } from "../../store/setting-kinds.ts";
import { addressOf, DUCKDUCKGO, HOP_TOOL, requestTo, searchAddress } from "./address.ts";

declare module "../../store/settings-table.ts" {
  interface Settings {
    /** In seconds. */
    fetchTimeout: number;
    searxngUrl?: string;
    duckduckgoUrl: string;
  }
}

/** DuckDuckGo takes no longer one. */
const LONGEST_QUERY = 499;
const LONGEST_TIMEOUT = 3600;

const fetchTool = defineTool({
  name: "fetch",
  description: "Read a web page, PDF or text from a URL, as Markdown. offset continues a page that was cut.",
  input: z.object({ url: z.string(), offset: z.optional(z.int().check(z.minimum(0))) }),
  example: { url: "https://example.com/docs" },
  aliases: {
    tool: ["web_fetch", "fetch_url", "read_url", "open_url", "fetch_page", "fetch_webpage", "browse"],
    args: { url: ["uri", "link", "href", "address"], offset: ["start", "start_index"] },
  },
  title: ({ url }) => url,
  effects: ({ url }) => requestTo(addressOf(url)),
  run: async ({ url, offset = 0 }, context) => (await import("./page.ts")).fetchPage(addressOf(url), offset, context),
});

const searchTool = defineTool({
  name: "web_search",
  description: "Search the web. Gives titles, URLs and snippets.",
  input: z.object({ query: z.string().check(z.trim(), z.minLength(1), z.maxLength(LONGEST_QUERY)) }),
  example: { query: "sqlite fts5 bm25" },
  aliases: {
    tool: ["search_web", "internet_search", "google_search"],
    args: { query: ["q", "search", "search_query", "search_term", "text"] },
  },
  title: ({ query }) => query,
  effects: (_input, { settings }) => requestTo(searchAddress(settings)),
  run: async ({ query }, context) => (await import("./search.ts")).searchWeb(query, context),
});

/** All its work is to pass the gate. */
const hopTool = defineTool({
  name: HOP_TOOL,
  description: "Only for fetch itself, to ask about a redirect or a private address.",
  input: z.object({ url: z.string(), why: z.string() }),
  example: { url: "https://example.org/", why: "example.com redirects to example.org." },
  title: ({ url }) => url,
  effects: ({ url }) => requestTo(addressOf(url)),
  run: async ({ url }) => ({ text: "Allowed. Only fetch reads a page.", data: { url } }),
});

export const webPlugin: Plugin = {
  name: "web",
  settings: {
    fetchTimeout: {
      ...kinds.amount(),
      default: 30,
      problem: (seconds) => (seconds > LONGEST_TIMEOUT ? `the most is ${LONGEST_TIMEOUT} seconds.` : undefined),
      summary: "seconds that a fetch or a web search may take",
    },
    searxngUrl: { ...kinds.url(), summary: "the SearXNG that web_search uses instead of DuckDuckGo" },
    duckduckgoUrl: {
      ...kinds.url(),
      default: DUCKDUCKGO,
      summary: "where web_search finds DuckDuckGo's plain HTML page",
    },
  },
  setup: () => ({ tools: [fetchTool, searchTool, hopTool] }),
};
