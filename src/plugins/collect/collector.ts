import type { ToolContext, ToolOutput } from "../../agent/tool.ts";
import { badUsage } from "../../protocol/errors.ts";
import { lane } from "../../protocol/lane.ts";
import { FileCache } from "./cache.ts";
import { paced } from "./pace.ts";
import { present } from "./present.ts";
import { parseQuery } from "./query.ts";
import { type Ranking, rank, type Scan } from "./rank.ts";
import { type Member, membersOf, placesOf, screenFor } from "./scope.ts";

const USUAL_LIMIT = { query: 8, paths: 200 };

interface Request {
  query?: string;
  paths?: string[];
  glob?: string;
  limit?: number;
}

/** With no query to rank by, files come as they were named or listed. */
async function inOrder(limit: number, { members, mayRead, signal }: Scan): Promise<Ranking> {
  const best: Member[] = [];
  for await (const batch of members) {
    await paced(batch, signal, (member) => !mayRead(member) || best.push(member) <= limit);
    if (best.length > limit) break;
  }
  return { best: best.slice(0, limit), more: best.length > limit, large: [] };
}

/** Answers calls one at a time, since they share a cache and its rounds. */
export class Collector {
  private readonly inOrder = lane();

  constructor(private readonly cache = new FileCache()) {}

  collect(request: Request, context: ToolContext): Promise<ToolOutput> {
    return this.inOrder(() => this.answer(request, context));
  }

  private async answer(request: Request, context: ToolContext): Promise<ToolOutput> {
    const { paths = [], glob = "", limit = 0 } = request;
    const { cache } = this;
    const { signal } = context;
    signal.throwIfAborted();
    const query = request.query?.trim() ? parseQuery(request.query) : undefined;
    if (!query && !glob && paths.length === 0) throw badUsage("Give a query, paths or a glob.");
    const { places, missing } = await placesOf(paths, context);
    cache.begin();
    const scan = { cache, members: membersOf(places, glob, context), mayRead: screenFor(context), signal };
    const most = limit > 0 ? limit : query ? USUAL_LIMIT.query : Math.max(paths.length, USUAL_LIMIT.paths);
    const ranking = await (query ? rank(query, most, scan) : inOrder(most, scan));
    return present({ ...ranking, query, missing }, cache, context).finally(() => cache.end());
  }
}
