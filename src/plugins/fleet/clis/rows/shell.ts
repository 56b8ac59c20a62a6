import type { Row } from "../row.ts";

const START = `case \${SHELL##*/} in
  zsh) [ -n "$LC_ALL$LC_CTYPE$LANG" ] || export LC_CTYPE=C.UTF-8
    HEARTH_ZDOTDIR=\${ZDOTDIR:-$HOME} ZDOTDIR=$HEARTH_SHELL_FILES exec "$SHELL" -i ;;
  bash) exec "$SHELL" --rcfile "$HEARTH_SHELL_FILES/bashrc" -i ;;
esac
command -v bash >/dev/null && exec bash --rcfile "$HEARTH_SHELL_FILES/bashrc" -i
exec "\${SHELL:-sh}" -i
`;

// The prompt is made to end in a no-break space. That looks the same, and shows where what a person has typed begins.
const TELL = `__hearth_file=$HEARTH_EVENTS
unset HEARTH_EVENTS HEARTH_SHELL_FILES
__hearth_tell() { printf '{"event":"%s"}\\n' "$1" >> "$__hearth_file"; }
__hearth_mark=$'\\302\\240'
__hearth_prompt() {
  [[ $PS1 == *$'\\240' || $PS1 == *"$__hearth_mark" ]] || PS1=\${PS1% }$__hearth_mark
  __hearth_tell ended
}
`;

const BASHRC = `${TELL}[ -r ~/.bashrc ] && . ~/.bashrc
[ \${#__hearth_mark} = 1 ] || __hearth_mark='\\['$'\\302''\\]'$'\\240'
PS0=$PS0'$(__hearth_tell began)'
if [ \${#PROMPT_COMMAND[@]} -gt 1 ]; then PROMPT_COMMAND+=(__hearth_prompt); else PROMPT_COMMAND+=$'\\n'__hearth_prompt; fi
`;

const ZSHENV = `__hearth_own=$ZDOTDIR ZDOTDIR=$HEARTH_ZDOTDIR
[[ -r $ZDOTDIR/.zshenv ]] && . $ZDOTDIR/.zshenv
HEARTH_ZDOTDIR=$ZDOTDIR ZDOTDIR=$__hearth_own
`;

const ZSHRC = `${TELL}ZDOTDIR=$HEARTH_ZDOTDIR
unset HEARTH_ZDOTDIR
[[ -r $ZDOTDIR/.zshrc ]] && . $ZDOTDIR/.zshrc
[ \${#__hearth_mark} = 1 ] || __hearth_mark='%{'$'\\302''%}'$'\\240'
__hearth_began() { __hearth_tell began }
preexec_functions+=(__hearth_began)
precmd_functions+=(__hearth_prompt)
`;

const SHELL = "-?(?:ba|z|da|k|fi|a)?sh\\n";
const AT_SHELL = `^${SHELL}[^]*\\n`;

export const shell: Row = {
  title: "Shell",
  tried: "bash 5.2, zsh 5.9",
  programs: ["/bin/sh"],
  literal: true,
  // biome-ignore lint/suspicious/noTemplateCurlyInString: the shell expands it
  args: ["-c", '[ -z "$HEARTH_SHELL_FILES" ] || . "$HEARTH_SHELL_FILES/start"; exec "${SHELL:-sh}" -i'],
  hooks: {
    env: { HEARTH_SHELL_FILES: "{folder}" },
    files: { start: START, bashrc: BASHRC, ".zshenv": ZSHENV, ".zshrc": ZSHRC },
  },
  screen: {
    ready: `${AT_SHELL}(?:.*\u00a0(?: {8,}.*)?|[^\u00a0\\n]*(?:[$#❯]|(?<!\\d)%|\\S>)|➜ +\\S+(?: git:\\(\\S+\\)(?: ✗)?)?)$`,
    draft: `${AT_SHELL}(?:.*\u00a0|[^\u00a0\\n]*?[$#❯] )(.+)$`,
    working: `^(?!${SHELL})`,
    unedited: "^-?(?:da)?sh\\n",
    recognise: `^${SHELL}`,
  },
  interrupt: ["C-c"],
  erase: ["C-c"],
};
