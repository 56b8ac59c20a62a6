/** Runs pieces of work one after the other. */
export declare function lane(): <Result>(work: () => Promise<Result>) => Promise<Result>;
/** A lane for each key, which is kept only while it has work. Work that has nothing to wait for starts at once. */
export declare function lanes(): <Result>(key: string, work: () => Promise<Result>) => Promise<Result>;
