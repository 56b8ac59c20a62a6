import type { JSX } from "preact";
import { TRUST_MEANS } from "../../../../client/approval.ts";
import type { ProjectFile } from "../../../../protocol/methods.ts";
import { AnswerButton, Exposed, Frame } from "./frame.tsx";

interface Props {
  cwd: string;
  shown: ProjectFile;
  answer(trusted: boolean): Promise<unknown>;
}

export function Trust({ cwd, shown: { file, text }, answer }: Props): JSX.Element {
  return (
    <Frame
      title="Trust this project?"
      lead={
        <p class="ask-reason mono">
          <Exposed text={file.replace(`${cwd}/`, "")} />
        </p>
      }
      subject={
        <pre dir="ltr">
          <Exposed text={text.replace(/^\ufeff/, "").trimEnd()} />
        </pre>
      }
    >
      {({ allSeen, send }) => (
        <>
          <div class="ask-answers">
            <AnswerButton onChoose={() => send(() => answer(false))}>No, go on without them</AnswerButton>
            <AnswerButton disabled={!allSeen} onChoose={() => send(() => answer(true))}>
              Yes, use these settings
            </AnswerButton>
          </div>
          {!allSeen && <p class="ask-unseen small">Scroll to its end to say yes.</p>}
          <p class="faint small">{TRUST_MEANS}</p>
        </>
      )}
    </Frame>
  );
}
