// Builds the one executable for this platform, with its checksum and licences. Nothing is written unless it passes.
import { copyFileSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { version } from "../package.json";
import { exec } from "../test/support/install-cache.ts";
import { scratch } from "../test/support/scratch.ts";
import { licences } from "./licences.ts";
import { smokeTest } from "./smoke.ts";

const name = `hearth-${version}-${process.platform}-${process.arch}`;
const target = resolve(process.argv[2] ?? "dist", name);

const built = join(scratch(), name);
await exec([process.execPath, "scripts/compile.ts", built], { cwd: join(import.meta.dir, "..") });
await smokeTest(built, (check) => console.error(`ok: ${check}`));

mkdirSync(join(target, ".."), { recursive: true });
// Renamed, since an earlier one may be running.
copyFileSync(built, `${target}.part`);
renameSync(`${target}.part`, target);
writeFileSync(`${target}.sha256`, `${Bun.SHA256.hash(readFileSync(target), "hex")}  ${name}\n`);
writeFileSync(`${target}.licences.txt`, licences());
console.log([target, `${target}.sha256`, `${target}.licences.txt`].join("\n"));
