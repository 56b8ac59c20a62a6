import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { autoMeans, grantsOffered, otherArguments, ruleInWords, yesLabel } from "../../../../client/approval.ts";
import type { Args, Choice, Entry, EntryKinds, Form } from "../../../../protocol/entries.ts";
import { printable } from "../../../../protocol/text.ts";
import { Diff } from "../content/diff.tsx";
import { Markdown } from "../content/markdown.tsx";
import { GrowingField } from "../parts/growing-field.tsx";
import { ArgumentFields } from "./arguments.tsx";
import { AnswerButton, Exposed, Frame, Lasting } from "./frame.tsx";
import { type Answering, Editor, NoteField, Opens, Refusal, type Reply, type Writing } from "./writing.tsx";

function Grants(asked: EntryKinds["question"]): JSX.Element {
  const { grants, lasting, offersAuto, threadOnly } = asked;
  const answers = threadOnly ? "“For this thread” allows " : "“For this thread” and “always” allow ";
  return (
    <div class="ask-grants faint small">
      {grants.length > 0 && (
        <p>
          {lasting ? "A yes allows " : answers}
          {grants.map((rule, at) => [
            at > 0 && ", ",
            ruleInWords(rule) ?? (
              <code key={rule}>
                <Exposed text={rule} />
              </code>
            ),
          ])}
          .
        </p>
      )}
      {offersAuto && <p>{autoMeans(asked)}</p>}
    </div>
  );
}

/** A reason quotes a command between backticks. With more of them, they are the command's own. */
function reasonOf({ reason }: EntryKinds["question"]): JSX.Element | string {
  const [before, quoted, after, more] = printable(reason).split("`");
  if (after === undefined || more !== undefined) return printable(reason);
  return (
    <>
      {before}
      <code>{quoted}</code>
      {after}
    </>
  );
}

function Approval({ asked, ...answering }: Answering & { asked: EntryKinds["question"] }): JSX.Element {
  const { writing, write, reply } = answering;
  const { command, diff } = asked.preview;
  const { args = asked.args } = writing;
  const lines = [...(command === undefined ? [] : [`$ ${command}`]), ...otherArguments(asked)].join("\n");
  const offered = grantsOffered(asked);
  const subject = (lines || diff) && (
    <>
      {lines && (
        <pre dir="ltr">
          <Exposed text={lines} />
        </pre>
      )}
      {diff && <Diff diff={diff} exact most={Number.POSITIVE_INFINITY} />}
    </>
  );
  return (
    <Frame
      title={`Allow ${asked.call.tool}?`}
      from={asked.from?.title}
      lead={<p class="ask-reason">{reasonOf(asked)}</p>}
      subject={writing.open !== "edit" && subject}
    >
      {({ allSeen, send }) =>
        writing.open === "note" ? (
          <Refusal {...answering} label="What should the model do instead?" send={send} />
        ) : writing.open === "edit" ? (
          <Editor action="Run" write={write} submit={() => send(reply({ decision: "once", args }))}>
            <ArgumentFields given={asked.args} value={args} change={(next) => write({ args: next as Args })} />
          </Editor>
        ) : (
          <>
            <div class="ask-answers">
              <AnswerButton kind="primary" onChoose={() => send(reply({ decision: "once" }))}>
                {yesLabel(asked)}
              </AnswerButton>
              <AnswerButton onChoose={() => send(reply({ decision: "no" }))}>No</AnswerButton>
              <Opens {...answering} field="note">
                No, with a note
              </Opens>
              {Object.keys(asked.args).length > 0 && (
                <Opens {...answering} field="edit">
                  Edit, then run
                </Opens>
              )}
            </div>
            {offered.length > 0 && (
              <Lasting>
                <div class="ask-answers">
                  {offered.map(([decision, label]) => (
                    <AnswerButton
                      key={decision}
                      disabled={!!subject && !allSeen}
                      onChoose={() => send(reply({ decision }))}
                    >
                      {label}
                    </AnswerButton>
                  ))}
                </div>
                {subject && !allSeen && (
                  <p class="ask-unseen small">Scroll to the end of the call to give one of these.</p>
                )}
                <Grants {...asked} />
              </Lasting>
            )}
          </>
        )
      }
    </Frame>
  );
}

interface OptionsProps {
  options: string[];
  choose(option: string): void;
  children?: ComponentChildren;
}

export function Options({ options, choose, children }: OptionsProps): JSX.Element {
  return (
    <div class={options.join("").length > 40 ? "ask-answers long" : "ask-answers"}>
      {options.map((note) => (
        <AnswerButton key={note} onChoose={() => choose(note)}>
          <bdi>{printable(note)}</bdi>
        </AnswerButton>
      ))}
      {children}
    </div>
  );
}

const prose = (text: string): JSX.Element => (
  <p class="dialog-text" dir="auto">
    {printable(text)}
  </p>
);

function ModelsQuestion(props: Answering & { asked: EntryKinds["question"]; form: Form }): JSX.Element {
  const { asked, form, writing, reply } = props;
  const note = writing.note?.trim();
  return (
    <Frame title="A question for you" from={asked.from?.title} subject={prose(asked.reason)}>
      {({ send }) => {
        const submit = (): void => send(reply({ decision: "once", note }));
        return (
          <>
            {form.choices.length > 0 && (
              <Options options={form.choices} choose={(chosen) => send(reply({ decision: "once", note: chosen }))} />
            )}
            <div class="ask-answers">
              <NoteField {...props} label={form.choices.length ? "Another answer" : "Your answer"} submit={submit} />
              <AnswerButton kind="primary" disabled={!note} onChoose={submit}>
                Answer
              </AnswerButton>
              <AnswerButton kind="quiet" onChoose={() => send(reply({ decision: "no" }))}>
                Do not answer
              </AnswerButton>
            </div>
          </>
        );
      }}
    </Frame>
  );
}

function OwnChoice({ choice, reply }: Answering & { choice: Choice }): JSX.Element {
  return (
    <Frame title={choice.title} from={choice.from?.title} subject={choice.text && prose(choice.text)}>
      {({ send }) => (
        <div class="ask-answers">
          <Options options={choice.options} choose={(note) => send(reply({ decision: "once", note }))} />
          <AnswerButton kind="quiet" onChoose={() => send(reply({ decision: "no" }))}>
            Close
          </AnswerButton>
        </div>
      )}
    </Frame>
  );
}

function PlanReview({ choice, ...answering }: Answering & { choice: Choice }): JSX.Element {
  const { writing, write, reply } = answering;
  const [yes = "Yes", no = "No"] = choice.options;
  const text = String(writing.args?.text ?? choice.text);
  const subject = writing.open !== "edit" && <Markdown text={choice.text} />;
  return (
    <Frame title={choice.title} from={choice.from?.title} subject={subject}>
      {({ send }) =>
        writing.open === "note" ? (
          <Refusal {...answering} label="What should change in the plan?" send={send} />
        ) : writing.open === "edit" ? (
          <Editor
            action="Build this version"
            disabled={!text.trim()}
            write={write}
            submit={() => send(reply({ decision: "once", args: { text } }))}
          >
            <GrowingField
              aria-label="Your plan"
              value={text}
              onInput={({ currentTarget }) => write({ args: { text: currentTarget.value } })}
            />
          </Editor>
        ) : (
          <div class="ask-answers">
            <AnswerButton kind="primary" onChoose={() => send(reply({ decision: "once" }))}>
              {yes}
            </AnswerButton>
            <AnswerButton onChoose={() => send(reply({ decision: "no" }))}>{no}</AnswerButton>
            <Opens {...answering} field="note">
              No, with a note
            </Opens>
            <Opens {...answering} field="edit">
              Edit, then build
            </Opens>
          </div>
        )
      }
    </Frame>
  );
}

interface QuestionProps {
  entry: Entry<"question" | "choice">;
  /** A failure is shown in the question, which can then be answered again. */
  answer(reply: Reply): Promise<unknown>;
}

function OneQuestion({ entry: { id, kind, data }, answer }: QuestionProps): JSX.Element {
  const key = `hearth:ask:${id}`;
  const [writing, setWriting] = useState<Writing>(() => JSON.parse(sessionStorage.getItem(key) ?? "{}"));
  const answering: Answering = {
    writing,
    write(more) {
      setWriting({ ...writing, ...more });
      // Past the browser's quota, the text is only in its field.
      try {
        sessionStorage.setItem(key, JSON.stringify({ ...writing, ...more }));
      } catch {}
    },
    reply: (reply) => () => answer(reply).then(() => sessionStorage.removeItem(key)),
  };
  if (kind === "choice")
    return data.plan ? <PlanReview choice={data} {...answering} /> : <OwnChoice choice={data} {...answering} />;
  if (data.form) return <ModelsQuestion asked={data} form={data.form} {...answering} />;
  return <Approval asked={data} {...answering} />;
}

/** An approval, a question of the model's, or one of Hearth's. Another entry starts afresh. */
export function Question(props: QuestionProps): JSX.Element {
  return <OneQuestion key={props.entry.id} {...props} />;
}
