const anywhere = (names: string): string[] => names.split(/\s+/).map((name) => `**/${name}`);

/** Files that hold credentials. Match them in any letter case, and let `EXAMPLE_GLOBS` through. */
export const SECRET_GLOBS: readonly string[] = anywhere(
  `.env .env.* *.env .envrc .dev.vars .npmrc .pypirc .netrc _netrc .pgpass .my.cnf .htpasswd .git-credentials
  .vault-token .s3cfg *.pem *.key *.p12 *.pfx *.jks *.keystore *.ppk *.kdbx *.tfstate *.tfstate.backup
  id_rsa* id_dsa* id_ecdsa* id_ed25519* credentials.json .credentials.json credentials.toml client_secret*.json
  service-account*.json secrets.json secrets.yaml secrets.yml secrets.toml .ssh/** .gnupg/** .aws/** .azure/**
  .password-store/** .kube/config .docker/config.json .config/gcloud/** .config/gh/hosts.yml .gem/credentials
  .codex/auth.json .cache/huggingface/token Library/Keychains/** etc/shadow proc/**/environ`,
);

/** Named like secrets, but made to be shared. */
export const EXAMPLE_GLOBS: readonly string[] = anywhere(
  "*.example *.sample *.template *.dist *.defaults *.pub example.env sample.env",
);

/** Writing one of these amounts to running code later. */
export const PROTECTED_GLOBS: readonly string[] = anywhere(
  `.git/** .gitconfig .config/git/** .husky/** .githooks/** .pre-commit-config.yaml lefthook.yml .hearth/** .mcp.json mcp.json
  .claude/settings*.json .claude/hooks/** .vscode/tasks.json .envrc .profile .bashrc .bash_profile .bash_login .bash_logout
  .bash_aliases .zshrc .zshenv .zprofile .zlogin .zlogout .kshrc .cshrc .tcshrc .config/fish/** .ssh/**
  .config/autostart/** .config/systemd/** Library/LaunchAgents/**`,
);

/** What a build or an install makes again. */
export const REGENERABLE =
  /(?:^|\/)(?:node_modules|dist|build|out|target|coverage|__pycache__|\.?venv|\.(?:next|nuxt|turbo|cache|tox|gradle|(?:pytest|mypy|ruff)_cache)|[^/]+\.egg-info)(?:\/|$)|\.(?:pyc|o|class|tsbuildinfo|DS_Store)$/;

/** `folder/**` takes in the folder. */
function alternatives(globs: readonly string[]): string {
  const syntax: Record<string, string> = { "/**/": "/.*/", "/**": "(?:/.*)?", "*": "[^/]*", ".": "\\." };
  return globs.map((glob) => glob.replace(/\/\*\*\/?|[*.]/g, (token) => syntax[token] ?? token)).join("|");
}

/** Every file of a workspace is tested, so a table is two expressions, and its names meet only the end of a path. */
function matcher(table: readonly string[]): (path: string) => boolean {
  const globs = table.map((glob) => glob.slice("**/".length));
  const names = new RegExp(`^(?:${alternatives(globs.filter((glob) => !glob.includes("/")))})$`, "is");
  const nested = alternatives(globs.filter((glob) => glob.includes("/")));
  const paths = nested && new RegExp(`(?:^|/)(?:${nested})$`, "is");
  return (path) => names.test(path.slice(path.lastIndexOf("/") + 1)) || (!!paths && paths.test(path));
}

const namedSecret = matcher(SECRET_GLOBS);
const namedExample = matcher(EXAMPLE_GLOBS);

/** By name alone: test both the path as given and its real path. */
export function isSecret(path: string): boolean {
  return namedSecret(path) && !namedExample(path);
}

export const isProtected = matcher(PROTECTED_GLOBS);
