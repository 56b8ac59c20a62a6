// A browser opens at most six connections to a server, so the page sends its requests through one WebSocket.

/** `path` is under `/api/`, and a `body` makes it a POST. An `id` alone cancels the request. */
export interface RequestFrame {
  id: number;
  path?: string;
  body?: string;
}

/** The first frame of an answer has `status` and `type`, and the last `end`. */
export interface AnswerFrame {
  id: number;
  status?: number;
  type?: string;
  text?: string;
  end?: true;
}

/** The server closes the socket with this when the page is not signed in. */
export const SIGNED_OUT = 4401;
