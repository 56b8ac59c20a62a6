/** The faces that serve other programs, by the words that start them. */
export const FACES = {
  serve: "the HTTP API; the first line on standard output is its URL",
  rpc: "JSON-RPC lines on standard input and output",
  acp: "the Agent Client Protocol on standard input and output, for editors",
  "mcp serve": "an MCP server on standard input and output, to hand work to Hearth",
};

export type FaceName = keyof typeof FACES;

export function faceNamed(words: readonly string[]): FaceName | undefined {
  return Object.keys(FACES).find((name) => name === words.join(" ")) as FaceName | undefined;
}
