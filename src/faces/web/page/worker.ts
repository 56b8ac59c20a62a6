// The service worker. It keeps the page's own files and nothing of the user's, and shows what is pushed.
import type { Pushed } from "../../../plugins/push/contract.ts";

type Lasting = Event & { waitUntil(work: Promise<unknown>): void };

interface Tab {
  postMessage(message: unknown): void;
  focus(): Promise<unknown>;
}

interface Events {
  install: Lasting;
  activate: Lasting;
  fetch: Lasting & { request: Request; respondWith(response: Promise<Response>): void };
  push: Lasting & { data: { json(): Pushed } | null };
  notificationclick: Lasting & { notification: Notification };
}

/** TypeScript's own types for a worker cannot be used beside those for a page. */
declare const self: {
  registration: ServiceWorkerRegistration;
  clients: {
    claim(): Promise<void>;
    matchAll(which: { includeUncontrolled: boolean }): Promise<Tab[]>;
    openWindow(url: string): Promise<unknown>;
  };
  skipWaiting(): Promise<void>;
  addEventListener<Name extends keyof Events>(name: Name, listener: (event: Events[Name]) => void): void;
};

/** From the bundler. It makes this file another with each new page, which is how a browser learns of one. */
declare const BUILD: { version: string; first: string[] };

/** A tailnet that is switched off does not refuse, it is silent. */
const PATIENCE_MS = 4000;
const { scope } = self.registration;
const CACHE = `${scope} ${BUILD.version}`;
const UNREADABLE: Pushed = { notifications: [{ title: "Hearth has news", body: "", tag: "more", hash: "#/" }] };

async function install(): Promise<void> {
  await (await caches.open(CACHE)).addAll([scope, ...BUILD.first]);
  await self.skipWaiting();
}

async function activate(): Promise<void> {
  for (const name of await caches.keys()) if (name.startsWith(`${scope} `) && name !== CACHE) await caches.delete(name);
  await self.clients.claim();
}

/** The server's page whenever it answers. The kept one then shows that it does not. */
async function page(request: Request): Promise<Response> {
  const kept = await caches.match(scope, { cacheName: CACHE, ignoreVary: true });
  if (!kept) return fetch(request);
  const late = new Promise<undefined>((pass) => setTimeout(pass, PATIENCE_MS));
  const fresh = await Promise.race([fetch(request).catch(() => undefined), late]);
  // A proxy answers for a server that has gone.
  return fresh && fresh.status < 500 ? fresh : kept;
}

/** Its name has its hash, so it cannot be stale. */
async function chunk(request: Request): Promise<Response> {
  const cache = await caches.open(CACHE);
  const kept = await cache.match(request, { ignoreVary: true });
  if (kept) return kept;
  const fresh = await fetch(request);
  // A proxy's own login page is not the file.
  if (fresh.ok && !fresh.redirected) cache.put(request, fresh.clone()).catch(() => {});
  return fresh;
}

async function notify(read: () => Pushed | undefined): Promise<void> {
  // A browser ends a subscription whose pushes show nothing.
  const { notifications } =
    (await Promise.resolve()
      .then(read)
      .catch(() => undefined)) ?? UNREADABLE;
  for (const { title, body, tag, hash } of notifications) {
    const options = { body, tag, data: hash, icon: "icon.png", renotify: true };
    await self.registration.showNotification(title, options);
  }
}

async function open(hash: string): Promise<unknown> {
  const [tab] = await self.clients.matchAll({ includeUncontrolled: true });
  tab?.postMessage({ hash });
  return tab ? tab.focus() : self.clients.openWindow(scope + hash);
}

self.addEventListener("install", (event) => event.waitUntil(install()));
self.addEventListener("activate", (event) => event.waitUntil(activate()));
self.addEventListener("push", (event) => event.waitUntil(notify(() => event.data?.json())));
self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(open(event.notification.data));
});
self.addEventListener("fetch", (event) => {
  const { request } = event;
  const name = request.url.startsWith(scope) ? request.url.slice(scope.length).replace(/[?#].*/, "") : undefined;
  if (name === "" && request.mode === "navigate") event.respondWith(page(request));
  else if (name && /^\w+-\w+\.(?:js|css|svg)$/.test(name)) event.respondWith(chunk(request));
});
