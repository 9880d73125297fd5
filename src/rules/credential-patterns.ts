// The data of the one rule of what a credential is. The build gives it to the Python runtime as JSON, so each pattern
// must mean the same in both languages. Each must also take linear time: a repeat is bounded, or has only one start.

/** These judge a name as its lower-case words, joined by `-`. */
const NAMES = {
  /** Last words that tell one credential from another, as in `API_KEY_PROD`. */
  qualifiers:
    /(?:-(?:prod|production|live|dev|test|stage|staging|old|new|v|value|base|b|hex|primary|secondary|admin|root|confirm|confirmation|again|hash|string|json|pem))+$/,
  /** It holds a credential. */
  sureName:
    /(?:passw(?:or)?ds?|passphrase|secret|credentials?|token|pwd|(?:db|smtp|mail|admin|root)pass|(?:api|app|access|priv|private|auth|license|secret|signing|encryption|master|account)-?keys?)$|(?:^|-)(?:pass|pw|authorization|otp|jwt|cvv|cvc)$|^(?:pin|sig|cookie|set-cookie)$/,
  /** It often holds one. */
  likelyName:
    /passw(?:or)?d|passphrase|secret|credential|(?:token|pwd)(?:-|$)|(?:access|api)-?key|(?:^|-)(?:key|auth|salt|pat)$/,
  /** It often holds one in a request. */
  requestName:
    /auth(?!or(?!i[sz]))|cookie|token|secret|passw|credential|signature|session|jwt|oidc|assertion|^sec-websocket-protocol$|(?:^|-)(?:key|sig|pass|pwd|otp|hmac|csrf|xsrf)(?:-|$)|^code$|^code-verifier$|^saml-?response$/,
  /** It says where a credential is, or how it is used. */
  aboutName:
    /(?:^|-)(?:path|file|filename|dir|folder|name|url|uri|endpoint|host|header|type|ttl|expiry|timeout|length|size|enabled|limit|count|seconds|minutes|hours|days|env|ref|arn|issuer|audience|algorithm|provider|policy|prefix|mode|region|version|scopes?)$/,
  /** It only sounds like one. A replay without its idempotency key would repeat what the key is there to prevent. */
  harmlessName:
    /(?:^|-)(?:public|pub|publishable|site|partition|sort|routing|cache|primary|object|hash|range|topology|idempotency|kms)-key$|(?:^|-)(?:page|next|continuation|per|bos|eos|pad|stop)-token$|(?:^|-)(?:max|min|total|input|output|prompt|completion)-tokens$|^(?:no|ask|access-control)-|-authenticate$|^token-type$|proxy-pass$/,
};

const VALUES = {
  /** A switch or a small number. */
  plainValue:
    /^(?:true|false|yes|no|on|off|none|null|undefined|auto|default|enabled|disabled|required|optional|include|omit|same-origin|\d{0,3}|\d{1,3}\.[\d.]+)$/i,
  /** It stands for a value, says where one is, or is public. */
  referenceValue:
    /^(?:(?:Bearer |Basic )?(?:\$[{(]|\{\{|%%|\$(?:[A-Z\d_]+|[a-z_]+)$|\{[\w.]+\}$|<[^<>]*>$|%s$|\*+$|REDACTED|\(hidden\)|$)|\/(?:var|run|etc|secrets|home|tmp|opt|mnt|app)\/[\w./-]*$|[.~]{0,2}\/(?:[a-z_./-]*|[\w./-]*\.[a-z]\w{1,3})$|https?:\/\/[a-z\d.:-]+[a-z/-]*$|arn:|ENC\[|vault:|op:\/\/|projects\/[\w-]+\/|pk_(?:live|test)_|ssh-(?:rsa|ed25519) |-----BEGIN (?:\w+ )?(?:PUBLIC KEY|CERTIFICATE))/,
  /** Sixteen letters and digits in a row, or a UUID. */
  randomValue: /(?<![a-z\d])(?:(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{16}|[\da-f]{8}-[\da-f-]{27})/i,
};

/** Credentials that their form gives away. The first group is the text that leads up to one. */
const FORMS = [
  // The user and password of a URL. What follows the colon is no port and no variable.
  /(:\\?\/\\?\/)[^\s/:@"'[\\]{0,200}:(?!\d{1,5}[/?#,;\\]|\$[{(]|\$[A-Z_]+@|[{<*]|%[s(%])(?:(?!:\/\/)[^\s@"']){1,4000}(?:@[^\s@?#"',;]{0,200}){0,5}(?=@(?!sha256:))/g,
  // A token in the user's place. Sentry's is meant to be published.
  /(:\/\/)[\w-]{20,200}(?=@(?![\w.-]{0,80}sentry))/g,
  /()(?<![\w-])[\w-]{1,64}:(?![$%{<])[^\s@:]{1,200}(?=@tcp\()/g,
  /(-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----)(?=[\s\\])(?:(?!-----)[\w\s+/=\\:,"'-]){1,20000}/g,
  /()\b(?:AKIA|ASIA)[A-Z\d]{16}\b/g,
  /()(?<![a-zA-Z\d])(?:(?:gh[opsur]_|github_pat_|glpat-|xox[abprs]-|sk-(?:proj|ant|svcacct)-|AIza|pypi-AgE)[\w-]{16}|[sr]k_(?:live|test)_\w{4}|(?:sk-|npm_|hf_|whsec_)[a-zA-Z\d]{16})[\w+-]*/g,
  // A JSON Web Token.
  /()(?<![\w-])eyJ[\w-]{8,}\.eyJ[\w.-]*/g,
  /(hooks\.slack\.com\/services\/|discord(?:app)?\.com\/api\/webhooks\/)\w[\w/-]*/g,
  // A Telegram bot's token.
  /()(?<!\d)\d{8,10}:AA[\w-]{33,}/g,
  /(\b(?:Bearer|Basic) )(?=[\w.+/~-]{0,200}?(?:[\d=]|[a-z][A-Z]))[\w.+/=~-]{12,}/g,
];

// The ways in which a text gives a name its value. The first pattern has the name as its group, and ends where the
// second, which is the value, starts.

/** Code has these too: `password: 'x'`, `env.TOKEN ?? "x"`, and JSON, also inside a string. */
const QUOTED_ASSIGNMENTS = [
  [
    /(?<![\w.-])([\w.-]{1,100})(?:\\?["']\]?)?(?:[ \t]{0,3}(?:(?:: ?\w{1,9} ?)?=>?|:|\?\?|\|\|)[ \t]{0,3}|,\s{0,40}\\?"value\\?": ?)\\?["'`](?![\s,;)}])/g,
    /(?<=\\")[^"\\\n]*(?:\\[^"\n][^"\\\n]*)*|(?<=")[^"\\\n]*(?:\\.[^"\\\n]*)*|(?<=')[^'\n]*|[^`\n]*/y,
  ],
];

/** In code, these would be variables. */
const BARE_ASSIGNMENTS = [
  [/^[ \t]{0,40}(?:- |export )?([\w.-]{1,100})(?:[ \t]{0,3}=|:(?= ))[ \t]{0,3}/gm, /[^\s"'|>{[=&]\S*(?= #|\r?$)/my],
  [/(?<![\w.-])([\w.-]{1,100})=/g, /[^\s&;"'\\=][^\s&;"'\\]*/y],
  [/name: ([\w.-]{1,100})\r?\n[ \t]{1,40}value: ["']?/g, /[^\s"']+/y],
  [/(?<![\w-])--([\w-]{1,100}) ["']?/g, /[^\s"'\\-][^\s"'\\]*/y],
  [/<([\w:.-]{1,100})>/g, /[^<\n]+(?=<\/)/y],
];

const REQUESTS = {
  /** Any text with a form or an assignment has this. Most strings of a body do not, and are done with at once. */
  worthSearching: /[:=<?|]|--|[\w.+/~-]{12}/,
  /** The origin, the path, the `?` or `#`, and the rest. */
  urlParts: /^((?:[a-z]+:\/\/[^/?#]*)?)([^?#]*)([?#]?)([\s\S]*)/,
  urlUser: /(:\/\/)[^/?#\s]+(?=@)/g,
  urlParameter: /([?&#;])([^=?&#;]*)=([^&#]+)/g,
  /** In a sentence, a URL ends at a space or a quote. */
  textParameter: /([?&#])([^=?&#\s"'\\]*)=([^&#\s"'\\]+)/g,
  /** A path that no route of ours describes, as with a web app's own `/reset/:token`. */
  oneTimeLink:
    /(\/[a-z_-]{0,20}(?:reset|token|secret|password|magic|invit|verif)[a-z_-]{0,20}\/)(?=[a-z_-]{0,200}\d)[\w-]{16}[\w.~%=-]*/gi,
  urlHeader: /^referer$|location$|-ur[il]$|-original-path$|^(?:link|refresh)$/,
  jsonStart: /^(?:\xEF\xBB\xBF)?[\s[]*(?:\{\s*"|(?<=\[)\s{0,200}")/,
  /** A string, which a cut may have left open, with the colon after a key; a number; or a bracket. */
  jsonToken: /"([^"\\]*(?:\\[\s\S][^"\\]*)*)("\s*:|"|\\?)|-?\d[\d.eE+-]*|[\]{}[]/g,
  base64: /^[A-Za-z\d+/]*={0,2}$/,
  boundary: /^multipart\/.*?boundary="?([^";]+)/i,
  /** The head of a part of a multipart form, with its name. */
  partHead:
    /^[^\r]{0,80}(?:\r\n[^\r]{1,500}){0,5}?\r\ncontent-disposition:[^\r]{0,500}?; ?name="?([^";\r]{0,200})[^\r]{0,1000}(?:\r\n[^\r]{1,500}){0,5}\r\n\r\n/i,
};

export const PATTERNS = {
  ...NAMES,
  ...VALUES,
  ...REQUESTS,
  forms: FORMS,
  quotedAssignments: QUOTED_ASSIGNMENTS,
  bareAssignments: BARE_ASSIGNMENTS,
};
