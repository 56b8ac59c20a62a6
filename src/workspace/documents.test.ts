import { expect, test } from "bun:test";
import { frontMatter } from "./documents.ts";

test.each([
  ["Name: a\ndescription: >\n  two\n  lines", { name: "a", description: "two lines\n" }],
  ["description: do: this\nhint: [a] [b]\nhidden: true", { description: "do: this", hint: "[a] [b]", hidden: true }],
  ['description: "Quoted" start\nlist:\n  - a', { description: '"Quoted" start', list: ["a"] }],
  ["# only a comment", {}],
])("front matter as people write it is read: %j", (yaml, fields) => {
  expect(frontMatter(`---\n${yaml}\n---\nBody`)).toEqual({ fields, body: "Body" });
});

test.each([
  ["---\nname: a\nBody", "no closing ---"],
  ["---\nname: [a\ndescription: b\n---\nBody", 'at "name: [a"'],
  ['---\ndescription: "open\n---\nBody', "not valid YAML"],
  ["---\ndeny: a\nname: b\nDeny:\n  - c\n---\nBody", 'sets "deny" twice'],
  ["---\njust words\n---\nBody", "not valid YAML"],
  ["---\n- a list\n---\nBody", "not valid YAML"],
])("broken front matter is named: %j", (text, problem) => {
  expect(frontMatter(text).problem).toContain(problem);
});
