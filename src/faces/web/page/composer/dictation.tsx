import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { isTouched } from "../parts/growing-field.tsx";
import { Icon } from "../parts/icon.tsx";
import { toast } from "../parts/toasts.tsx";
import type { Draft } from "./draft.ts";

interface Recognition {
  continuous: boolean;
  interimResults: boolean;
  lang: string;
  onresult: ((event: { results: SpeechRecognitionResultList }) => void) | null;
  onerror: ((event: { error: string }) => void) | null;
  onend: (() => void) | null;
  start(): void;
  abort(): void;
}

const offered = window as Partial<Record<"SpeechRecognition" | "webkitSpeechRecognition", new () => Recognition>>;
const Recogniser = offered.SpeechRecognition ?? offered.webkitSpeechRecognition;

const SILENCE_MS = 8000;
const WARNING = "Your browser's vendor may get the audio.";
const PROBLEMS: Record<string, string> = {
  "not-allowed": "Dictation needs the browser's permission to use the microphone, and HTTPS.",
  "audio-capture": "There is no microphone.",
  network: "The browser's speech service cannot be reached.",
  "no-speech": "Nothing was heard.",
};

export const canDictate = !!Recogniser;

/** Returns the way to stop. `tell` gets the words that may still change, and undefined at the end. */
function listen(recognition: Recognition, draft: Draft, tell: (interim?: string) => void): () => void {
  let finals = 0;
  let interim = "";
  const append = (words: string): void => {
    const { text } = draft.content.peek();
    if (words.trim()) draft.set({ text: `${text}${/\S$/.test(text) ? " " : ""}${words.trim()}` });
  };
  const stop = (): void => {
    if (!recognition.onend) return;
    Object.assign(recognition, { onresult: null, onerror: null, onend: null }).abort();
    clearTimeout(silence);
    append(interim);
    tell();
  };
  let silence = setTimeout(stop, SILENCE_MS);
  // When it is continuous, Android repeats all that was said in each final result.
  Object.assign(recognition, { continuous: !isTouched(), interimResults: true, lang: navigator.language, onend: stop });
  recognition.onerror = ({ error }) => toast(PROBLEMS[error] ?? `Dictation has stopped: ${error}.`, "warning");
  recognition.onresult = (event) => {
    const results = Array.from(event.results);
    for (; results[finals]?.isFinal; finals++) append(results[finals]?.[0]?.transcript ?? "");
    interim = results
      .slice(finals)
      .map((result) => result[0]?.transcript)
      .join("");
    tell(interim);
    clearTimeout(silence);
    silence = setTimeout(stop, SILENCE_MS);
  };
  recognition.start();
  tell("");
  return stop;
}

interface Dictation {
  button: JSX.Element | false;
  heard: JSX.Element | false;
  /** What was heard so far goes into the draft. */
  stop(): void;
}

export function useDictation(draft: Draft, allowed: boolean): Dictation {
  const [interim, setInterim] = useState<string>();
  const stopper = useRef<(() => void) | undefined>(undefined);
  const stop = (): void => stopper.current?.();
  useEffect(() => stop, [allowed]);
  const listening = interim !== undefined;
  const label = `Dictate. ${WARNING}`;
  const toggle = (): void => {
    if (listening) stop();
    else if (Recogniser) stopper.current = listen(new Recogniser(), draft, setInterim);
  };
  return {
    stop,
    button: canDictate && allowed && (
      <button
        type="button"
        class="button quiet square"
        title={label}
        aria-label={label}
        aria-pressed={listening}
        onClick={toggle}
      >
        <Icon name="microphone" />
      </button>
    ),
    heard: listening && (
      <p class="composer-heard faint" dir="auto" role="status">
        {interim || `Listening. ${WARNING}`}
      </p>
    ),
  };
}
