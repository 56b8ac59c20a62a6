import { HearthError, toFailure } from "../../protocol/errors.ts";

/** Any other failure that Hearth expects is 422, and one that it does not is 500. */
export const STATUSES: Record<number, string[]> = {
  400: ["usage", "parse_error", "invalid_request", "bad_settings", "ambiguous"],
  401: ["unauthorized"],
  403: ["forbidden", "bad_host", "bad_origin"],
  404: ["not_found", "unknown_method", "unknown_thread"],
  405: ["wrong_verb"],
  409: ["busy", "not_open", "in_use", "exists", "lease_lost"],
  413: ["too_large"],
  429: ["too_many", "too_many_attempts"],
  503: ["disconnected", "unreachable", "no_engine"],
  507: ["disk_full"],
};

const EXTRA_HEADERS: Record<string, Record<string, string>> = {
  unauthorized: { "www-authenticate": "Bearer" },
  too_many: { "retry-after": "1" },
  too_many_attempts: { "retry-after": "60" },
};

/** A proxy is to keep nothing and hold nothing back. */
export const headersFor = (type: string): Record<string, string> => ({
  "content-type": type,
  "cache-control": "no-store, no-transform",
  "x-content-type-options": "nosniff",
  "x-accel-buffering": "no",
});

export const json = (value: unknown, status = 200, headers?: Record<string, string>): Response =>
  new Response(`${JSON.stringify(value)}\n`, { status, headers: { ...headersFor("application/json"), ...headers } });

export function refusal(thrown: unknown, headers?: Record<string, string>): Response {
  const error = toFailure(thrown);
  const [status = thrown instanceof HearthError ? 422 : 500] =
    Object.entries(STATUSES).find(([, codes]) => codes.includes(error.code)) ?? [];
  return json({ error }, Number(status), { ...EXTRA_HEADERS[error.code], ...headers });
}
