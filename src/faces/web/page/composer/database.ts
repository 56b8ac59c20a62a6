// What has been typed and not acknowledged lies in IndexedDB: images are too large for localStorage.
type StoreName = "drafts" | "outbox";
export type Stores = Record<StoreName, IDBObjectStore>;

let opening: Promise<IDBDatabase> | undefined;
const otherTabs = new BroadcastChannel("hearth:input");

export function result<Value>(request: IDBRequest<Value>): Promise<Value> {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

function database(): Promise<IDBDatabase> {
  if (opening) return opening;
  const request = indexedDB.open("hearth-input");
  request.onupgradeneeded = () => {
    request.result.createObjectStore("drafts");
    request.result.createObjectStore("outbox", { keyPath: "id", autoIncrement: true });
  };
  const forget = (): void => {
    opening = undefined;
  };
  opening = result(request);
  // Safari closes it under a page that was in the background.
  opening.then((opened) => opened.addEventListener("close", forget), forget);
  return opening;
}

export async function read<Value>(store: StoreName, ask: (store: IDBObjectStore) => IDBRequest): Promise<Value> {
  return result(ask((await database()).transaction(store).objectStore(store)));
}

/** All of the change or none, whatever other tabs do. They are told of it by its `topic`. */
export async function write<Value>(topic: string, change: (stores: Stores) => Value | Promise<Value>): Promise<Value> {
  const transaction = (await database()).transaction(["drafts", "outbox"], "readwrite");
  const done = new Promise((resolve, reject) => {
    transaction.oncomplete = resolve;
    transaction.onabort = () => reject(transaction.error);
  });
  const changed = change({ drafts: transaction.objectStore("drafts"), outbox: transaction.objectStore("outbox") });
  // Left to commit by itself, it would be given up by a reload.
  if (!(changed instanceof Promise)) transaction.commit();
  const [value] = await Promise.all([changed, done]);
  otherTabs.postMessage(topic);
  return value;
}

export function onChangeElsewhere(listener: (topic: string) => void): void {
  otherTabs.addEventListener("message", ({ data }) => listener(data));
}
