import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { toFailure } from "../../../../protocol/errors.ts";

/** Why what the user just tried did not work, if it did not. */
export function Problem({ text }: { text?: string }): JSX.Element | null {
  return text ? (
    <p class="problem" role="alert">
      {text}
    </p>
  ) : null;
}

export interface Trying {
  busy: boolean;
  problem: string;
  /** Does nothing while the last work is under way. A failure becomes the `problem`. */
  run(work: () => unknown): Promise<void>;
}

export function useTrying(): Trying {
  const [state, setState] = useState({ busy: false, problem: "" });
  // A second press can come before the first has been drawn.
  const underWay = useRef(false);
  const run: Trying["run"] = async (work) => {
    if (underWay.current) return;
    underWay.current = true;
    setState({ busy: true, problem: "" });
    let problem = "";
    try {
      await work();
    } catch (error) {
      problem = toFailure(error).message;
    }
    underWay.current = false;
    setState({ busy: false, problem });
  };
  return { ...state, run };
}
