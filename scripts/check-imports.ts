import { readFileSync } from "node:fs";
import { importProblems } from "./import-rules.ts";

const files = [...new Bun.Glob("**/*.{ts,tsx}").scanSync("src")].filter((file) => !file.endsWith(".test.ts")).sort();
const problems = importProblems(new Map(files.map((file) => [file, readFileSync(`src/${file}`, "utf8")])));
console.log(problems.join("\n") || `Imports of ${files.length} files keep the rules, with no cycle.`);
process.exitCode = problems.length > 0 ? 1 : 0;
