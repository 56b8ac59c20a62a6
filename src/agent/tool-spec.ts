import * as z from "zod/mini";
import type { JsonSchema, ToolSpec } from "../protocol/entries.ts";
import type { Tool } from "./tool.ts";

const schemas = new WeakMap<Tool, JsonSchema>();

export const jsonSchemaOf = (input: z.ZodMiniType): JsonSchema =>
  z.toJSONSchema(input, { io: "input", unrepresentable: "any" }) as JsonSchema;

/** The tool's whole input schema. */
export function schemaOf(tool: Tool): JsonSchema {
  const schema = tool.schema ?? schemas.get(tool) ?? jsonSchemaOf(tool.input);
  schemas.set(tool, schema);
  return schema;
}

/**
 * Only the shape. Bounds and patterns cost tokens, and llama.cpp compiles them into a grammar that one odd pattern
 * breaks for every request. Calls are still validated against the whole schema.
 */
function reduceSchema(schema: JsonSchema): JsonSchema {
  const [first] = ((schema.anyOf ?? schema.oneOf ?? []) as JsonSchema[]).filter((option) => option.type !== "null");
  const { type, description, enum: choices, items, properties = {}, required = [] } = { ...first, ...schema };
  const fields = Object.entries(properties).map(([name, field]) => [name, reduceSchema(field)]);
  return {
    ...(type && { type }),
    ...(description && { description }),
    ...(choices && { enum: choices }),
    ...(items && { items: reduceSchema(items) }),
    ...(fields.length > 0 && { properties: Object.fromEntries(fields) }),
    ...(required.length > 0 && { required }),
  };
}

export function specOf(tool: Tool): ToolSpec {
  return {
    name: tool.name,
    description: tool.description,
    parameters: { type: "object", properties: {}, ...reduceSchema(schemaOf(tool)) },
  };
}
