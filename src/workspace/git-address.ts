/** Neither can be taken for a flag, or for a transport such as `ext::` that runs a command. */
export const REMOTE = /^(?:(?:https?|ssh|git):\/\/\w|\w[\w.-]*@\w[\w.-]*:)\S+$/i;
export const LOCAL = /^(?:file:\/\/)?\//i;
const GITHUB = /^(\w[\w-]*\/[\w.-]+?)(?:\.git)?$/;

/** For the environment of a git that fetches. The last three are set when Hearth is run from a git hook. */
export const FETCHING = {
  GIT_ALLOW_PROTOCOL: "https:http:ssh:git:file",
  GIT_DIR: undefined,
  GIT_WORK_TREE: undefined,
  GIT_INDEX_FILE: undefined,
};

/** `owner/repo` is on GitHub. */
export const fullAddress = (address: string): string => address.replace(GITHUB, "https://github.com/$1.git");

export const withoutLogin = (text: string): string => text.replace(/(https?:\/\/)[^/\s]+@/gi, "$1");
