import { signal } from "@preact/signals";

/** `#/VIEW/ID?QUERY`. It is in the fragment, so the page works under any path of a proxy. */
export interface Route {
  view: string;
  id: string;
  query: URLSearchParams;
}

function current(): Route {
  const [, view = "", id = "", query] = /^#\/([^/?]*)\/?([^?]*)\??(.*)/.exec(location.hash) ?? [];
  return { view, id: new URLSearchParams(`id=${id}`).get("id") ?? "", query: new URLSearchParams(query) };
}

export const route = signal(current());

addEventListener("hashchange", () => {
  route.value = current();
});

export function linkTo(view: string, id = "", query?: Record<string, string>): string {
  return `#/${view}${id && `/${encodeURIComponent(id)}`}${query ? `?${new URLSearchParams(query)}` : ""}`;
}

export function go(...to: Parameters<typeof linkTo>): void {
  location.hash = linkTo(...to);
}
