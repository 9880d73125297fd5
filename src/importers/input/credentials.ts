const SECRET_WORD =
  /passw(or)?d|passphrase|secret|credential|(token|pwd|(db|smtp|mail|admin|root)pass|(api|app|access|priv|private|auth|license)key)$/;
const SECRET_LAST_WORD = /^(pass|pwd|pw|key|auth|authorization|salt|pat|dsn)$/;
/** A name that ends so says where a credential is, or how it is used. */
const ABOUT_A_SECRET =
  /^(path|file|filename|dir|folder|name|url|uri|endpoint|host|header|type|ttl|expiry|timeout|length|size|enabled|limit|count|seconds|minutes|hours|days)$/;
/** These tell one credential from another, as in `API_KEY_PROD`. */
const QUALIFIER = /^(prod|production|live|dev|test|stage|staging|old|new|v|value|base|b|hex|primary|secondary)$/;
const HARMLESS_KEY = /(^|-)(public|partition|sort|routing|cache|primary|object|hash|range|topology)-key$/;
const HARMLESS_VALUE =
  /^(true|false|yes|no|on|off|none|[01]|\/(var|run|etc|secrets|home|tmp|opt|mnt|app)\/[\w./-]*|)$/i;

const TOKENS = [
  /:\/\/[^\s/:@'"]{0,200}:(?![$%{<])[^\s@'"]{1,200}@/,
  /-----BEGIN [A-Z ]*PRIVATE KEY/,
  /\b(AKIA|ASIA)[A-Z0-9]{16}\b/,
  /\b(gh[opsur]_|github_pat_|glpat-|xox[abprs]-|[sr]k_(live|test)_|sk-|AIza|npm_|hf_)[\w-]{16}/,
  /\beyJ[\w-]{8,500}\.eyJ/,
  /hooks\.slack\.com\/services\/\w|discord(app)?\.com\/api\/webhooks\/\d/,
  /(?<!\d)\d{8,10}:AA[\w-]{33}/,
];
/** These are ordinary in source code, but not in a setting. */
const ASSIGNMENTS = [
  /(passw(or)?d|pwd|secret|token|(api|access|account)[-_]?key|[?&](key|sig))["']?\s*(=|:(?!\d+(\/|$)))\s*["']?[^\s"'&;$]/i,
  /--(password|token|secret|api-key)\s+[^\s$]/,
  /\b(Bearer|Basic) [\w.+/=-]{12}/,
  /:\/\/[\w-]{20,200}@|^[\w-]+:[^\s@]+@tcp\(/,
];

/** Whoever has the address of a hook can call it. */
const HOOK = /hook/i;
const RANDOM_PART = /^https?:\/\/[^/]+\/(.*[/=@])?(?=[\w-]*\d)(?=[\w-]*[a-z])([a-z\d]{16}|[\da-f]{8}-[\da-f-]{27})/i;
/** A password that is written out in code or in a file of settings. */
const QUOTED_ASSIGNMENT =
  /(passw(or)?d|secret|token|(api|secret|access)[-_]?key)["']?\]?\s{0,3}[:=]\s{0,3}(["'])(?=[^\s"']{0,99}\d)[^\s"'/.$%{<][^\s"']{5,200}\4/i;

function namesCredential(name: string): boolean {
  const words = name
    .replace(/([a-z])([A-Z])/g, '$1-$2')
    .toLowerCase()
    .split(/[^a-z]+/)
    .filter((word) => word !== '');
  while (words.length > 1 && QUALIFIER.test(words.at(-1)!)) words.pop();
  const last = words.at(-1) ?? '';
  if (ABOUT_A_SECRET.test(last) || HARMLESS_KEY.test(words.join('-'))) return false;
  return (
    SECRET_LAST_WORD.test(last) ||
    words.some((word) => SECRET_WORD.test(word)) ||
    /(access|api)-?key/.test(words.join('-'))
  );
}

/** Whether a file has the unmistakable shape of a token, a key, a password or an address with one. */
export function holdsCredential(text: string): boolean {
  return [...TOKENS, QUOTED_ASSIGNMENT].some((pattern) => pattern.test(text));
}

/** Judges a setting by its name and its value. It errs towards yes, as a needless Secret does little harm. */
export function isCredential(name: string, value: string): boolean {
  if (HARMLESS_VALUE.test(value)) return false;
  if (HOOK.test(name + value) && RANDOM_PART.test(value)) return true;
  return namesCredential(name) || [...TOKENS, ...ASSIGNMENTS].some((pattern) => pattern.test(value));
}
