import type { Host, ResultOf } from "../protocol/methods.ts";

/** All the pages of a call's whole output. */
export async function readArtifact(host: Host, thread: string, name: string): Promise<string> {
  let text = "";
  for (let offset: number | undefined = 0; offset !== undefined; ) {
    const page: ResultOf<"artifact.read"> = await host.call("artifact.read", { thread, name, offset });
    text += page.text;
    offset = page.next;
  }
  return text;
}
