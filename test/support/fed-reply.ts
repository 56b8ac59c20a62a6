/** A reply for `modelServer` that the test writes piece by piece. */
export function fedReply() {
  let stream: ReadableStreamDefaultController<string>;
  const body = new ReadableStream<string>({
    start(controller) {
      stream = controller;
    },
  });
  const send = (delta: object, more = {}, finish_reason?: string) =>
    stream.enqueue(`data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }], ...more })}\n\n`);
  return {
    response: new Response(body, { headers: { "content-type": "text/event-stream" } }),
    read: (processed: number, total: number) =>
      send({}, { prompt_progress: { total, cache: 0, processed, time_ms: 2000 } }),
    think: (text: string) => send({ reasoning_content: text }),
    say: (text: string) => send({ content: text }),
    end() {
      send({}, {}, "stop");
      stream.enqueue("data: [DONE]\n\n");
      stream.close();
    },
  };
}
