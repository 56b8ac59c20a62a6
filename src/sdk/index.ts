// What a mod imports as "hearth-agent".
import * as z from "zod/mini";

export type { Dialog } from "../agent/dialog.ts";
export { runCalls } from "../agent/gate.ts";
export { generate } from "../agent/generate.ts";
export type { Chunk, Message, Model, ModelInfo, ModelRequest, RawCall } from "../agent/model.ts";
export { ModelError } from "../agent/model.ts";
export type { Thread } from "../agent/thread.ts";
export type { CallResult, Tool, ToolContext, ToolOutput } from "../agent/tool.ts";
export { defineTool } from "../agent/tool.ts";
export type * from "../agent/turn.ts";
export type { Effect, Verdict } from "../policy/effects.ts";
export type { Args, Call, Draft, Entry, EntryKinds, Note } from "../protocol/entries.ts";
export { HearthError, Stop } from "../protocol/errors.ts";
export type { Event } from "../protocol/events.ts";
export type { Check, CommandOutcome, Host, Methods, SubcommandOutcome } from "../protocol/methods.ts";
export { method } from "../protocol/methods.ts";
export type { Setting } from "../store/setting-kinds.ts";
export { kinds } from "../store/setting-kinds.ts";
export type { Settings } from "../store/settings-table.ts";
export type { Bundle } from "./bundle.ts";
export type * from "./plugin.ts";
export { defineResident, type Resident } from "./resident.ts";
export { z };
