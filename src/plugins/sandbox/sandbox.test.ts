import { expect, test } from "bun:test";
import * as fs from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { project } from "../../../test/support/policy.ts";
import { scratch } from "../../../test/support/scratch.ts";
import { admittedAddresses, upstreamFor } from "../../sdk/route.ts";
import { attempt } from "../../workspace/look.ts";
import { fixFor } from "./enclosure.ts";
import { harmlessConfig } from "./git.ts";
import { layoutOf } from "./layout.ts";
import { sorter } from "./marks.ts";
import { profile } from "./seatbelt.ts";
import { withoutLogins } from "./stand-ins.ts";

const { situation, workspace, home } = project();

test("a public name leads to a private address only with an approval of that address", async () => {
  const asked = [];
  const resolve = (addresses, answer, host = "example.com") =>
    admittedAddresses({ host, port: 80 }, addresses, async (place) => asked.push(place.host) && answer);
  expect(await resolve(["127.0.0.1", "192.0.2.1", "::ffff:10.0.0.1"], true)).toEqual(["192.0.2.1"]);
  expect(await resolve(["10.0.0.1"], false, "10.0.0.1")).toEqual(["10.0.0.1"]);
  expect(asked).toEqual([]);
  expect(await resolve(["::1"], false)).toEqual([]);
  expect(await resolve(["169.254.1.1"], false)).toEqual([]);
  expect(await resolve(["10.0.0.1", "127.0.0.1"], true)).toEqual(["10.0.0.1"]);
  expect(asked).toEqual(["localhost", "169.254.1.1", "10.0.0.1"]);
});

test("the user's proxy variables are honoured", () => {
  const env = { HTTPS_PROXY: "proxy.test:3128", NO_PROXY: "a.test, .b.test,c.test:443" };
  const via = (host, tunnel = true) => upstreamFor({ host, port: 443 }, tunnel, env)?.host;
  expect(["x.test", "aa.test"].map((host) => via(host))).toEqual(["proxy.test:3128", "proxy.test:3128"]);
  expect([via("x.test", false), via("a.test"), via("x.b.test"), via("c.test"), via("localhost")].join("")).toBe("");
  expect(() => upstreamFor({ host: "x.test" }, true, { all_proxy: "socks5://proxy.test" })).toThrow("not an http");
});

test.each([
  "\tfsmonitor = x\n",
  "\tFSMonitor=x\n",
  "[core] pager = x\n",
  "\tbare = false\r\tpager = x\n",
  "\tworktree = /\n",
  "\tbare = \\\n",
])("%j is dropped from a new repository's settings", (line) => {
  const plain = '[remote "origin"]\n\turl = https://example.com/a.git\n[core]\n\tbare = false\n';
  expect(harmlessConfig(plain + line, "/p/.git")).toBe(plain);
});

test("a package manager keeps its registry and loses its logins", () => {
  const kept = "registry=https://example.com/npm/\n@a:registry=https://example.com/\nsave-exact=true\n";
  const logins = "_auth=1234\r\n//example.com/:_authToken=x\nregistry=https://me:x@example.com/\nanything else\n";
  expect(withoutLogins(logins + kept)).toBe(kept);
});

test("doctor names the kernel setting that is in the way", () => {
  expect(fixFor((name) => (name.includes("apparmor") ? "1\n" : ""))).toContain("AppArmor");
  expect(fixFor((name) => (name.includes("max_user") ? "0\n" : ""))).toContain("user.max_user_namespaces");
});

test.skipIf(process.platform !== "linux")(
  "after any changes, a survey knows what a new one finds (needs inotify)",
  async () => {
    const { Survey } = await import("./survey.ts");
    const path = fc.array(fc.constantFrom("a", "b", ".env", ".husky", ".git", "config"), {
      minLength: 1,
      maxLength: 3,
    });
    const changes = {
      folder: (to) => fs.mkdirSync(to, { recursive: true }),
      file: (to) => fs.writeFileSync(to, ""),
      remove: (to) => fs.rmSync(to, { recursive: true }),
      move: (to, from) => fs.renameSync(from, to),
    };
    const step = fc.tuple(fc.constantFrom("folder", ...Object.keys(changes), "move"), path, path, fc.boolean());
    const property = fc.property(fc.array(step, { minLength: 40, maxLength: 60 }), (steps) => {
      const root = scratch();
      const start = () => new Survey([root], sorter(situation({ workspace: root }), []));
      const survey = start();
      for (const [change, to, from, look] of steps) {
        if (look) survey.marks();
        attempt(() => changes[change](join(root, ...to), join(root, ...from.slice(0, 2))));
      }
      const fresh = start();
      expect(survey.marks().sort()).toEqual(fresh.marks().sort());
      for (const each of [survey, fresh]) each.close();
    });
    await fc.assert(property, { seed: 4, numRuns: 25 });
  },
);

/** Reads a profile's file rules as Seatbelt is documented to: the last that matches decides. It is not Seatbelt. */
function permits(text, operation, path) {
  const stack = [[]];
  for (const [token] of text.matchAll(/"(?:[^"\\]|\\.)*"|[()]|[^\s()]+/g)) {
    if (token === "(") stack.push([]);
    else
      stack
        .at(token === ")" ? -2 : -1)
        .push(token === ")" ? stack.pop() : token[0] === '"' ? JSON.parse(token) : token);
  }
  expect(stack).toHaveLength(1);
  const fits = ([kind, ...rest]) =>
    ({
      literal: () => path === rest[0],
      subpath: () => `${path}/`.startsWith(`${rest[0]}/`),
      regex: () => new RegExp(rest[0]).test(path),
      "require-any": () => rest.some(fits),
      "require-all": () => rest.every(fits),
      "require-not": () => !fits(rest[0]),
    })[kind]();
  const about = (word) => typeof word === "string" && operation.startsWith(word.replace("*", ""));
  return stack[0].findLast((rule) => rule.some(about) && rule.filter(Array.isArray).some(fits))?.[0] === "allow";
}

test("the Seatbelt profile says what bubblewrap is told", () => {
  const site = { temp: "/t", cache: '/c "x" (y', shelf: { folder: "/s" } };
  const access = (changes, names) => {
    const text = profile(situation(changes), layoutOf(situation(changes), { HOME: home }), site);
    const of = (path) =>
      (permits(text, "file-read-data", path) ? "r" : "-") + (permits(text, "file-write-data", path) ? "w" : "-");
    return [...new Set(names.split(/\s+/).map((name) => of(name.startsWith("/") ? name : join(workspace, name))))];
  };
  expect(access({}, "src/a.ts .env.example .git/index .git/refs/heads/config node_modules/a/b.pem /t/a")).toEqual([
    "rw",
  ]);
  expect(
    access({}, ".git .git/config .git/hooks/a .git/modules/a/b/config .git/commondir a/.HUSKY/b .mcp.json /usr/bin"),
  ).toEqual(["r-"]);
  expect(access({}, ".env a/.ENV.local certs/server.key ../.ssh/id_rsa ../documents/notes.txt")).toEqual(["--"]);
  expect(access({ mode: "plan", allow: ["read(.env)"] }, "src/a.ts .env")).toEqual(["r-"]);
  expect(access({ deny: ["read(docs/**)"] }, "docs/a.md")).toEqual(["--"]);
});
