import type { MethodRow } from "../../protocol/methods.ts";
import { STATUSES } from "./replies.ts";

const text = { type: "string" };
const object = (properties: object): object => ({ type: "object", properties, required: Object.keys(properties) });
const asJson = (schema: object): object => ({ "application/json": { schema } });
const named = (name: string): object => ({ $ref: `#/components/responses/${name}` });

const ERRORS = Object.entries(STATUSES).map(([status, codes]) => `${status}: ${codes.join(", ")}.`);

const RESPONSES = {
  Result: {
    description:
      "The method's result, or null. With `Prefer: heartbeat`, a slow call sends line feeds first, and may end in an error under this status.",
    content: asJson({ oneOf: [object({ result: {} }), { $ref: "#/components/schemas/Error" }] }),
  },
  Error: {
    description: `The status follows from the code. ${ERRORS.join(" ")} Any other is 422, or 500 if it was unexpected.`,
    content: asJson({ $ref: "#/components/schemas/Error" }),
  },
  Events: {
    description:
      "Server-sent events, each with one protocol event as JSON. One named `ready` says that the stream is up to date, and a comment is a heartbeat.",
    content: { "text/event-stream": { schema: text } },
  },
};

function get(operationId: string, summary: string, answer: object, more?: object): object {
  return { get: { operationId, summary, responses: { 200: answer, default: named("Error") }, ...more } };
}

const OWN_PATHS = {
  "/api/health": get(
    "health",
    "Whether the server is up. It needs no token.",
    { description: "It is.", content: asJson(object({ ok: { const: true } })) },
    { security: [] },
  ),
  "/api/openapi.json": get("openapi", "This document.", { description: "It.", content: asJson({ type: "object" }) }),
  "/api/events": get("events", "The live events of all open threads. Nothing is replayed.", named("Events")),
  "/api/threads/{thread}/events": get("follow", "A thread's entries, then its live events.", named("Events"), {
    parameters: [
      { name: "thread", in: "path", required: true, schema: text },
      { name: "after", in: "query", description: "The newest entry's sequence number.", schema: { type: "integer" } },
      { name: "entry", in: "query", description: "That entry's id.", schema: text },
      { name: "Last-Event-ID", in: "header", description: "Both in one. It outranks the query.", schema: text },
    ],
  }),
};

function post({ name, summary, reach, params }: MethodRow): object {
  const { $schema: _, ...schema } = params as Record<string, unknown>;
  return {
    post: {
      operationId: name,
      summary,
      tags: name.split(".", 1),
      "x-read-only": reach === "read",
      requestBody: { required: "required" in schema, content: asJson(schema) },
      responses: { 200: named("Result"), default: named("Error") },
    },
  };
}

/** The API as OpenAPI 3.1, from the rows of the method table with their schemas. */
export function openApi(rows: readonly MethodRow[], version: string): object {
  const served = rows.filter(({ reach }) => reach !== "local");
  return {
    openapi: "3.1.0",
    info: { title: "Hearth", version },
    // From where this document lies, so that it also holds under a proxy's path.
    servers: [{ url: ".." }],
    security: [{ token: [] }],
    paths: { ...OWN_PATHS, ...Object.fromEntries(served.map((row) => [`/api/${row.name}`, post(row)])) },
    components: {
      securitySchemes: { token: { type: "http", scheme: "bearer" } },
      schemas: { Error: object({ error: object({ code: text, message: text }) }) },
      responses: RESPONSES,
    },
  };
}
