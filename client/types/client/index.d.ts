export type * from "../protocol/entries.ts";
export { type Failure, HearthError } from "../protocol/errors.ts";
export type * from "../protocol/events.ts";
export { type Position, positionAfter } from "../protocol/following.ts";
export type { Host, MethodName, ParamsOf, ResultOf } from "../protocol/methods.ts";
export { type Card, emptyView, type Item, reduce, type View } from "../protocol/view.ts";
export { type ConnectionState, type ConnectOptions, connect } from "./http.ts";
