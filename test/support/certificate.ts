import { join } from "node:path";
import { scratch } from "./scratch.ts";

/** A self-signed certificate for this machine, as the settings of `hearth serve`. */
export async function certificate(...more: string[]) {
  const cwd = scratch();
  const key = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key.pem".split(" ");
  const names = "-subj /CN=hearth.test -addext subjectAltName=DNS:localhost,DNS:hearth.test,IP:127.0.0.1".split(" ");
  await Bun.$`openssl req -x509 -days 1 -out cert.pem ${key} ${names} ${more}`.cwd(cwd).quiet();
  return { tlsCert: join(cwd, "cert.pem"), tlsKey: join(cwd, "key.pem") };
}
