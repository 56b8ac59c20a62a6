import { expect, test } from "bun:test";
import { createServer, type Socket } from "node:net";
import { createBrotliCompress, createDeflate, createGzip, createZstdCompress } from "node:zlib";
import { localPost } from "./local-post.ts";

const never = new AbortController().signal;

async function rawServer(answer: (socket: Socket) => void, host = "127.0.0.1") {
  const server = createServer((socket) => socket.on("error", () => {}).once("data", () => answer(socket)));
  await new Promise<void>((ready) => server.listen(0, host, ready));
  const { port } = server.address() as { port: number };
  return { url: new URL(`http://${host}:${port}/`), [Symbol.dispose]: () => void server.close() };
}

test("a large request and a large answer arrive whole, with their headers", async () => {
  using server = Bun.serve({
    hostname: "localhost",
    port: 0,
    fetch: async (request) => {
      const headers = Array.from({ length: 40 }, (_, index): [string, string] => [`x-${index}`, `${index}`]);
      headers.push(["echo", `${request.headers.get("authorization")} ${new URL(request.url).search}`]);
      headers.push(["asked", `${request.headers.get("accept-encoding")}`]);
      return new Response(await request.text(), { status: 429, headers });
    },
  });
  const body = "é✓".repeat(2_000_000);
  const response = await localPost(new URL("/v1?a=b", server.url), { authorization: "Bearer k" }, body, never);
  expect([response.status, response.headers.get("asked")]).toEqual([429, "identity"]);
  expect(["echo", "x-0", "x-39"].map((name) => response.headers.get(name))).toEqual(["Bearer k ?a=b", "0", "39"]);
  expect((await response.text()) === body).toBe(true);
});

test.each([
  ["chunks", "transfer-encoding: chunked\r\n\r\n1\r\na\r\n", "2\r\nbc\r\n0\r\n\r\n"],
  ["a length", "content-length: 3\r\n\r\na", "bc"],
  ["neither", "\r\na", "bc"],
  ["chunks that break off", "transfer-encoding: chunked\r\n\r\n1\r\na\r\n", "9\r\nbc"],
])("what a server sent before it closed is kept while nobody reads: %s", async (_, first, rest) => {
  let peer: Socket | undefined;
  using server = await rawServer((socket) => {
    peer = socket;
    socket.write(`HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\n${first}`);
  });
  const response = await localPost(server.url, {}, "{}", never);
  await new Promise((closed) => peer?.once("close", closed).end(rest, () => peer?.destroy()));
  await Bun.sleep(5);
  expect(await response.text()).toBe("abc");
});

test.each([
  ["bare line feeds", "HTTP/1.1 200 OK\ncontent-length: 2\n\nhi"],
  [
    "a length beside chunks",
    "HTTP/1.1 200 OK\r\ncontent-length: 2\r\ntransfer-encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n",
  ],
  ["a space after a chunk's size", "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n2 \r\nhi\r\n0\r\n\r\n"],
  ["a long header", `HTTP/1.1 200 OK\r\nx: ${"a".repeat(20_000)}\r\n\r\nhi`],
])("an answer with %s is read", async (_, words) => {
  using server = await rawServer((socket) => socket.end(words));
  expect(await (await localPost(server.url, {}, "{}", never)).text()).toBe("hi");
});

test.each([
  ["GZip", createGzip],
  ["deflate", createDeflate],
  ["br", createBrotliCompress],
  ["zstd", createZstdCompress],
])("an answer in %s is decoded as it comes", async (encoding, compressor) => {
  const words = compressor();
  using server = await rawServer((socket) => {
    socket.write(`HTTP/1.1 200 OK\r\ncontent-encoding: ${encoding}\r\n\r\n`);
    words.pipe(socket);
    words.write("first ");
    words.flush();
  });
  let text = "";
  for await (const bytes of (await localPost(server.url, {}, "{}", never)).body) {
    text += Buffer.from(bytes);
    if (text === "first ") words.end("last");
  }
  expect(text).toBe("first last");
});

test("an abort, and a reader that leaves, close the connection", async () => {
  for (const how of ["abort", "cancel"]) {
    const closed = Promise.withResolvers();
    using server = await rawServer((socket) => socket.on("close", closed.resolve).write("HTTP/1.1 200 OK\r\n\r\n"));
    const stop = new AbortController();
    const response = await localPost(server.url, {}, "{}", stop.signal);
    if (how === "cancel") await response.body?.cancel();
    else {
      const reading = response.text();
      stop.abort(new Error("enough"));
      await expect(reading).rejects.toThrow("enough");
    }
    await closed.promise;
  }
});

test.each([
  ["closes", "", "ECONNRESET"],
  ["speaks something else", "SSH-2.0\r\n", "no HTTP answer"],
  ["gives a status that HTTP does not have", "HTTP/1.1 999 What\r\n\r\n", "no HTTP answer"],
])("a server that %s is an error", async (_, words, code) => {
  using server = await rawServer((socket) => socket.end(words));
  await expect(localPost(server.url, {}, "{}", never)).rejects.toMatchObject({ code });
});

test("a key cannot add a header", async () => {
  using server = await rawServer((socket) => socket.end());
  await expect(localPost(server.url, { authorization: "a\r\nx: y" }, "{}", never)).rejects.toThrow(TypeError);
});
