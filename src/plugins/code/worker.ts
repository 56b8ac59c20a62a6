import { type JSValueHandle, MAX_STACK_SIZE, QuickJS } from "quickjs-wasi";
import wasmPath from "quickjs-wasi/quickjs.wasm" with { type: "file" };
import { type Guest, guest, type Uncaught } from "./guest.ts";
import {
  BUSY,
  type Fault,
  type FromWorker,
  limitFault,
  type Program,
  STOP,
  spelling,
  type ToWorker,
} from "./messages.ts";
import { hintFor, type Prepared, prepare, unknownTool } from "./source.ts";

declare const self: Worker;

const FILE = "program";
const MOST_MEBIBYTES = 2048;
const wasm = Bun.file(wasmPath).bytes().then(WebAssembly.compile);
const send = (message: FromWorker): void => self.postMessage(message);

/** One program in a virtual machine of its own. */
class Run {
  private vm!: QuickJS;
  private guest!: JSValueHandle;
  private readonly results: { id: number; json: string }[] = [];
  private wake?: () => void;
  private calls = 0;
  private underWay = 0;
  private printed = "";
  private characters = 0;
  private argumentChars = 0;
  private deadline = Number.POSITIVE_INFINITY;
  private msLeft: number;
  /** The limit that was passed. The program cannot catch its way past it. */
  private halted?: Fault;

  constructor(private readonly program: Program) {
    this.msLeft = program.limits.seconds * 1000;
  }

  deliver(result: { id: number; json: string }): void {
    this.results.push(result);
    this.wake?.();
  }

  async execute(): Promise<Fault | undefined> {
    using vm = await QuickJS.create({
      wasm: await wasm,
      memoryLimit: Math.min(this.program.limits.mebibytes, MOST_MEBIBYTES) * 2 ** 20,
      maxStackSize: MAX_STACK_SIZE,
      interruptHandler: () => this.mustStop(),
      onUnhandledRejection: (...args: [JSValueHandle, JSValueHandle, boolean]) => void this.tell("rejection", ...args),
    });
    this.vm = vm;
    this.install();
    const prepared = prepare(this.program, new Set(vm.global.getOwnPropertyNames()));
    if ("phase" in prepared) return prepared;
    const uncaught = await this.drive(prepared.code).catch(
      ({ name, message, stack }: Error): Uncaught => ({ message: `${name}: ${message}`, stack }),
    );
    return uncaught || this.halted ? this.explain(uncaught, prepared) : undefined;
  }

  private install(): void {
    const { vm } = this;
    const call = vm.newFunction("call", (name, json) => vm.hostToHandle(this.call(String(name), String(json))));
    const print = vm.newFunction("print", (text) => {
      this.print(String(text));
      return vm.undefined;
    });
    const names = vm.newString(JSON.stringify(this.program.tools));
    this.guest = vm.callFunction(vm.evalCode(`(${guest})`, "guest"), vm.undefined, call, print, names);
  }

  private async drive(code: string): Promise<Uncaught | undefined> {
    let uncaught = this.compute(() => this.tell("start", this.vm.evalCode(code, FILE)));
    for (let more = true; more && !uncaught && !this.halted; ) {
      const result = this.results.shift();
      if (result) {
        this.underWay--;
        uncaught = this.compute(() => this.tell("settle", result.id, result.json));
      } else if (this.underWay) {
        await new Promise<void>((wake) => {
          this.wake = wake;
        });
      } else {
        uncaught = this.compute(() => {
          more = this.tell("conclude") === true;
        });
      }
    }
    return uncaught;
  }

  /** Runs the guest until it has to wait. Only this counts as computing. */
  private compute(enter: () => unknown): Uncaught | undefined {
    Atomics.store(this.program.flags, BUSY, 1);
    this.deadline = performance.now() + this.msLeft;
    try {
      enter();
      while (!this.mustStop() && this.vm.executePendingJobs(100) > 0);
      const json = this.tell("uncaught");
      return json ? JSON.parse(String(json)) : undefined;
    } finally {
      this.msLeft = this.deadline - performance.now();
      Atomics.store(this.program.flags, BUSY, 0);
      if (this.printed) send({ type: "print", text: this.printed });
      this.printed = "";
    }
  }

  private tell(method: keyof Guest, ...args: (JSValueHandle | string | number | boolean)[]): unknown {
    const { vm } = this;
    return vm.withScope(() => {
      const handles = args.map((arg) => (typeof arg === "object" ? arg : vm.hostToHandle(arg)));
      return vm.dump(vm.callFunction(this.guest.getProp(method), vm.undefined, ...handles));
    });
  }

  private mustStop(): boolean {
    if (performance.now() > this.deadline) this.halted ??= limitFault("seconds", this.program.limits);
    return Boolean(this.halted || Atomics.load(this.program.flags, STOP));
  }

  private call(name: string, json: string): number | string {
    const { limits, spellings } = this.program;
    const known = this.program.tools.includes(name) ? name : spellings.get(spelling(name));
    // A qualified name that was put together while running may be of a tool that the gate can still fetch.
    const tool = known ?? (name.includes("__") ? name : undefined);
    if (!tool) return JSON.stringify(unknownTool(name, this.program));
    // Arguments are stored with their calls, so they stay in Hearth's memory.
    this.argumentChars += json.length;
    if (this.argumentChars > limits.mebibytes * 2 ** 20) this.halted ??= limitFault("mebibytes", limits);
    if (this.calls >= limits.calls) this.halted ??= limitFault("calls", limits);
    if (this.halted) return JSON.stringify(this.halted);
    this.underWay++;
    send({ type: "call", id: ++this.calls, tool, json });
    return this.calls;
  }

  private print(text: string): void {
    this.characters += text.length + 1;
    if (this.characters > this.program.limits.characters) this.halted ??= limitFault("characters", this.program.limits);
    if (this.halted) throw new Error(this.halted.message);
    this.printed += `${text}\n`;
  }

  private async explain({ message, stack, hint }: Uncaught = { message: "" }, prepared: Prepared): Promise<Fault> {
    const at = new RegExp(`\\b${FILE}:(\\d+)`).exec(stack ?? "")?.[1];
    const line = (at && (await prepared.sourceLine(Number(at)))) || undefined;
    if (/^InternalError: .*(out of memory|string too long)/.test(message))
      this.halted ??= limitFault("mebibytes", this.program.limits);
    return { ...(this.halted ?? { phase: "run", message, hint: hint ?? hintFor(message, this.program.source) }), line };
  }
}

let current: Run | undefined;

self.onmessage = async ({ data }: MessageEvent<ToWorker>): Promise<void> => {
  if (data.type === "result") return current?.deliver(data);
  current = new Run(data.program);
  const fault = await current.execute().catch((error): Fault => ({ phase: "run", message: String(error) }));
  current = undefined;
  send({ type: "end", fault });
};
