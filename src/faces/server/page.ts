import type { PageFiles } from "../../client/start.ts";
import { HearthError } from "../../protocol/errors.ts";

/** Nothing is loaded from, or sent to, another host. Styles may be inline, as xterm.js writes its own. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self' 'unsafe-inline'",
  "img-src 'self' data: blob:",
  "connect-src 'self'",
  "manifest-src 'self'",
  "worker-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
].join("; ");

const HEADERS = {
  "content-security-policy": POLICY,
  "x-content-type-options": "nosniff",
  "referrer-policy": "no-referrer",
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "x-dns-prefetch-control": "off",
  vary: "accept-encoding",
};

/** One of the page's files. They hold nothing of the user's, so they need no token. */
export function pageFile(files: PageFiles, pathname: string, { headers }: Request): Response {
  const name = pathname.slice(1) || "index.html";
  const file = Object.hasOwn(files, name) ? files[name] : undefined;
  if (!file) throw new HearthError("not_found", "There is no such file. The page is at /, and the API under /api/.");
  const packed = Uint8Array.fromBase64(file.gzip);
  const takesGzip = /\bgzip\b/.test(headers.get("accept-encoding") ?? "");
  return new Response(takesGzip ? packed : Bun.gunzipSync(packed), {
    headers: {
      ...HEADERS,
      ...(takesGzip && { "content-encoding": "gzip" }),
      "content-type": file.type,
      "cache-control": file.lasting ? "max-age=31536000, immutable" : "no-cache",
    },
  });
}
