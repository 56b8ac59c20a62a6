/** Runs pieces of work one after the other. */
export function lane(): <Result>(work: () => Promise<Result>) => Promise<Result> {
  let last: Promise<unknown> = Promise.resolve();
  return (work) => {
    const result = last.then(work);
    last = result.catch(() => {});
    return result;
  };
}

/** A lane for each key, which is kept only while it has work. Work that has nothing to wait for starts at once. */
export function lanes(): <Result>(key: string, work: () => Promise<Result>) => Promise<Result> {
  const last = new Map<string, Promise<unknown>>();
  return (key, work) => {
    const result = last.get(key)?.then(work, work) ?? work();
    last.set(key, result);
    return result.finally(() => last.get(key) === result && last.delete(key));
  };
}
