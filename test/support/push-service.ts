import { createDecipheriv, createECDH, createPublicKey, hkdfSync, randomBytes, verify } from "node:crypto";
import type { Connect } from "../../src/plugins/push/endpoint.ts";

const bytes = (text: string) => Buffer.from(text, "base64url");
const hkdf = (secret: Buffer, salt: Buffer, info: Buffer | string, length: number) =>
  Buffer.from(hkdfSync("sha256", secret, salt, info, length));

/** What a VAPID header claims (RFC 8292), if the key that it names has signed it. */
function claimsOf(header: string) {
  const [, signed, signature, key] = /^vapid t=(.*)\.(.*), k=(.*)$/.exec(header);
  const [x, y] = [1, 33].map((at) => bytes(key).toString("base64url", at, at + 32));
  const signer = createPublicKey({ key: { kty: "EC", crv: "P-256", x, y }, format: "jwk" });
  const right = verify("sha256", Buffer.from(signed), { key: signer, dsaEncoding: "ieee-p1363" }, bytes(signature));
  return right && { ...JSON.parse(bytes(signed.split(".")[1]).toString()), key };
}

/** A push service on loopback, and the browser behind it, which decrypts as RFC 8291 says. */
export function pushService() {
  const browser = createECDH("prime256v1");
  const [own, auth] = [browser.generateKeys(), randomBytes(16)];
  const decrypt = (body: Buffer) => {
    const [salt, sender, sealed] = [body.subarray(0, 16), body.subarray(21, 86), body.subarray(86)];
    const info = Buffer.concat([Buffer.from("WebPush: info\0"), own, sender]);
    const secret = hkdf(browser.computeSecret(sender), auth, info, 32);
    const derived = (name: string, length: number) => hkdf(secret, salt, `Content-Encoding: ${name}\0`, length);
    const cipher = createDecipheriv("aes-128-gcm", derived("aes128gcm", 16), derived("nonce", 12));
    cipher.setAuthTag(sealed.subarray(-16));
    const plain = Buffer.concat([cipher.update(sealed.subarray(0, -16)), cipher.final()]);
    return plain.toString("utf8", 0, plain.lastIndexOf(2));
  };
  const got = [];
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      const body = Buffer.from(await request.arrayBuffer());
      const { headers } = request;
      const [path, text] = [new URL(request.url).pathname, decrypt(body)];
      got.push({ path, headers, body, text, ...JSON.parse(text), claims: claimsOf(headers.get("authorization")) });
      return self.answer();
    },
  });
  const self = {
    got,
    port: server.port,
    answer: () => new Response(null, { status: 201 }),
    subscription: (name = "one") => ({
      endpoint: `https://push.test/${name}`,
      keys: { p256dh: own.toString("base64url"), auth: auth.toString("base64url") },
    }),
    /** Takes the place of the way out to the public web. */
    connect: ((url, init) => fetch(new URL(url.pathname, server.url), init)) satisfies Connect,
    [Symbol.dispose]: () => void server.stop(true),
  };
  return self;
}
