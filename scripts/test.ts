// Runs the test files side by side, since they mostly wait for processes. They share one compiled program.
import { availableParallelism } from "node:os";
import { program } from "../test/support/program.ts";

const FOLDERS = ["./test/product", "./src", "./scripts", "./eval"];
const MOST_WORKERS = 6;

const flags = ["--timeout=60000", `--parallel=${Math.min(availableParallelism() + 1, MOST_WORKERS)}`];
const tests = Bun.spawn([process.execPath, "test", ...flags, ...FOLDERS, ...process.argv.slice(2)], {
  env: { ...process.env, HEARTH_TEST_PROGRAM: program() },
  stdio: ["ignore", "inherit", "inherit"],
});
process.exit(await tests.exited);
