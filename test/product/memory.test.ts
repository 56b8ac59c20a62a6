import { describe, expect, test } from "bun:test";
import { rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { call, modelServer } from "../support/model-server.ts";
import { pdf } from "../support/pdf.ts";
import { project } from "../support/program.ts";
import { lastText } from "../support/requests.ts";
import { scratch } from "../support/scratch.ts";

describe.concurrent("memory and corpus", () => {
  test("a folder goes in but for its bad and secret files, and adding it again renews it", async () => {
    using server = modelServer([call("use", { tool: "recall", args: { query: "boiler" } }), "ok"]);
    const files = {
      "docs/Notes.MD": "\ufeff\r\n\r\nThe boiler is old.\r\n",
      "docs/page.html": "<nav>boiler menu</nav><p>Bleed the boiler &amp; wait.</p>",
      "docs/manual.pdf": pdf("Welcome", "Boiler pressure"),
      "docs/broken.pdf": "%PDF-1.4 boiler",
      "docs/logo.png": new Uint8Array(9),
      "docs/.env": "KEY=boiler",
    };
    const { cwd, run } = project(files, [server.url]);
    symlinkSync(".env", join(cwd, "docs/linked.txt"));
    const added = await run(["corpus", "add", "docs", "docs/linked.txt", "missing.md"]);
    expect(added).toMatchObject({ code: 1, stdout: expect.stringMatching(/^Added 3 documents.*Left out 1 file/) });
    for (const named of [
      "broken.pdf was not added: it is a damaged",
      "missing.md was not added",
      ".env was left out",
      "linked.txt was left out",
    ])
      expect(added.stderr).toContain(named);

    await run(["-p", "go"]);
    expect(lastText(server.requests[0])).toContain("3 documents");
    expect(
      lastText(server.requests[1])
        .match(/^\[.*\n.*/gm)
        .sort(),
    ).toEqual([
      "[docs/Notes.MD, line 3 (found by text)]\nThe boiler is old.",
      "[docs/manual.pdf, page 2 (found by text)]\nBoiler pressure",
      "[docs/page.html (found by text)]\nBleed the boiler & wait.",
    ]);

    writeFileSync(join(cwd, "docs/Notes.MD"), "The boiler is new.");
    for (const name of ["broken.pdf", "page.html"]) rmSync(join(cwd, "docs", name));
    expect((await run(["corpus", "add", "docs"])).stdout).toMatch(/Added 1 document.*Unchanged: 1\. Removed 1/);
    expect((await run(["corpus", "remove", "docs/manual.pdf", "typo"])).code).toBe(2);
    expect((await run(["corpus", "remove", "docs/manual.pdf"])).code).toBe(0);
    const found = JSON.parse((await run(["corpus", "search", "boiler", "--json"])).stdout);
    expect(found).toEqual([{ source: "docs/Notes.MD, line 1", channels: ["text"], text: "The boiler is new." }]);
    expect((await run(["corpus", "list", "--json", "--cwd", scratch()])).stdout).toBe("[]\n");
  });

  test("memories on the command line", async () => {
    const { run } = project();
    const added = await Promise.all([
      run(["memory", "add", "Use", "tabs", "--general"]),
      run(["memory", "add", "Use pnpm"]),
    ]);
    expect(added.map(({ stderr }) => stderr)).toEqual(["", ""]);
    const [{ id }, ...others] = JSON.parse((await run(["memory", "list", "--json", "--cwd", scratch()])).stdout);
    expect(others).toEqual([]);
    await run(["memory", "edit", `${id}`, "Use spaces"]);
    expect((await run(["memory", "search", "space"])).stdout).toBe(
      `general memory ${id} (found by text)\n  Use spaces\n`,
    );
    await run(["memory", "forget", `${id}`]);
    expect((await run(["memory"])).stdout).toMatch(/^\d +[\d-]+ +Use pnpm\n$/);
  });

  test("the embedding key goes to its endpoint and not to commands", async () => {
    const keys = [];
    using endpoint = Bun.serve({
      hostname: "127.0.0.1",
      port: 0,
      fetch(request) {
        keys.push(request.headers.get("authorization"));
        return Response.json({ error: { message: "No credit" } }, { status: 402 });
      },
    });
    using server = modelServer([call("bash", { command: 'echo "[$MY_KEY]"' }), "ok"]);
    const { run } = project({ "a.txt": "text" }, [server.url]);
    const env = { HEARTH_EMBEDDING_URL: endpoint.url.href, HEARTH_EMBEDDING_KEY_ENV: "MY_KEY", MY_KEY: "made-up-key" };
    const added = await run(["corpus", "add", "a.txt"], { env });
    expect(added).toMatchObject({
      code: 0,
      stderr: expect.stringContaining("HTTP 402: No credit. Full-text search works"),
    });
    expect(keys).toEqual(["Bearer made-up-key"]);
    await run(["-p", "go", "--yes", "--sandbox", "off"], { env });
    expect(lastText(server.requests[1])).toContain("[]");
  });
});
