// One table for the rule in TypeScript and its twin in Python. What is between « and » must become REDACTED.

const RANDOM = 'k3j4h5g6f7d8s9a0q1w2';
// Put together here, so that no scanner takes this file for a leak.
export const STRIPE_KEY = ['sk', 'live', RANDOM].join('_');
const JWT = ['eyJhbGciOiJIUzI1NiJ9', 'eyJzdWIiOiJhbm4ifQ', 'c2ln'].join('.');
const pem = (edge: string): string => `-----${edge} RSA PRIVATE KEY-----`;
const part = (name: string, content: string, more = ''): string =>
  `--b\r\nContent-Disposition: form-data; name="${name}"${more}\r\n\r\n${content}\r\n`;

const eventWith = (password: string): string =>
  JSON.stringify({ data_base64: Buffer.from(JSON.stringify({ password })).toString('base64'), id: '1' });

export const OPTIONS = { names: ['ssn'], routes: [{ path: '/reset/{token}' }, { path: '/users/{id}/keys/{key}/' }] };

/** `text`, `url`, or the media type of a body. */
export type Kind = string;

const CASES: Record<Kind, string[]> = {
  text: [
    'connect to postgres://«ann:hush»@db:5432/shop failed',
    'Invalid URL: redis://«:p@ss/w0rd»@cache',
    'amqp://«ann:%40hush»@mq and mysql://«bob:hush»@db',
    `https://«${RANDOM}»@git.example/a.git`,
    '«ann:hush»@tcp(db:3306)/shop',
    'GET https://api.example/v1?page=2&access_token=«hush»&key=«hush» answered 401',
    `Invalid API key: «${STRIPE_KEY}».`,
    `«AKIA${'A'.repeat(16)}» and «ghp_${'a'.repeat(36)}» and «${JWT}»`,
    `authorization was Bearer «${RANDOM}», or Basic «YW5uOmh1c2g=»`,
    `https://hooks.slack.com/services/«T0/B0/${RANDOM}»`,
    `${pem('BEGIN')}\n«MIIEow»\n«IBAAKC==»\n${pem('END')}\nnext`,
    'Server=db;User Id=ann;Password=«hush»;Timeout=5',
    'host=db password=«hush» user=ann',
    `{ password: '«hush hush»', user: 'ann' }`,
    String.raw`{"message":"sent {\"apiKey\":\"«hush»\",\"n\":1}"}`,
    '[{"name":"DB_PASSWORD","value":"«hush»"},{"name":"DB_USER","value":"ann"}]',
    'db:\n  password: «hush;x»\n  user: ann\nexport API_TOKEN=«a&b»\n',
    '- name: SMTP_PASS\n  value: "«hush»"',
    'run --token «hush» --user ann --password=«hush»',
    '<login><user>ann</user><Password>«hush»</Password></login>',
    `const key = process.env.API_KEY ?? '«hush»';`,
    `STRIPE_KEY=«${RANDOM}» S3_KEY=uploads/2024/report.csv`,
    `no page at /account/reset-password/«${RANDOM}»`,
    // None of these has a credential.
    'http://host:8080/users/ann@example.com http://[::1]:80/a@b docker://node:24@sha256:abc ssh://git@github.com/a',
    'postgres://ann:${DB_PASSWORD}@db postgres://ann:$(PASSWORD)@db postgres://ann:$PASSWORD@db',
    "Invalid token: expired. Unexpected token '}'. KeyError: 'id'. Basic authentication failed",
    'TokenExpiredError: jwt expired\n    at Object.token (/var/cdk8s-fn/code/token.js:12:5)',
    `fetch(url, { credentials: 'include', headers: { authorization: \`Bearer \${token}\` } }); 'token=' + token + '&'`,
    `max_tokens=4096 TOKEN_URL=https://a.example/oauth2/token PASSWORD_FILE=/run/secrets/db sort_key=${RANDOM}`,
    `npm_package_config_something hf_hub_download_timeout sk-learn-pipeline-models startsWith('${pem('BEGIN')}')`,
  ],
  url: [
    '/reset/«hush»',
    '/%72eset/«hush»/again?page=2',
    'https://shop.example/reset/«hush»?sig=«hush»#id_token=«hush»',
    '/users/7/keys/«hush»',
    '/cart;jsessionid=«hush»',
    `/download/«${JWT}»?«${JWT}»`,
    '/in?next=«%2Freset%2Fhush»&to=«https%3A%2F%2Fann%3Ahush%40db»&back=%2Fcart',
    '/a?SSN=«1»&user%5Bpassword%5D=«hush»&token=&max_tokens=5&page_token=abc',
    'https://«hush»@shop.example/a?b=c@d',
    '/reset',
    '/users/7/orders/0b2c9a10-1111-2222-3333-444455556666',
  ],
  'application/json': [
    '{"user":"é","password":"«hu\\"sh»","id":9007199254740993}',
    '{ "a" : [ { "newPassword" : "«hush»" } , 1.50 ], "ssn": "«1»" }',
    '{"credentials":{"user":"«ann»","list":["«a»"],"ok":true},"after":"kept"}',
    `{"tokens":["«${RANDOM}»","word"],"key":"a.csv","code":"DE","sessionId":"«${RANDOM}»","token_type":"bearer"}`,
    '{"pass\\u0077ord":"«hush»","password":"","token":null}',
    '[{"name":"password","value":"«hush»"},{"name":"city","value":"Oslo"}]',
    '{"note":"é\\nuse postgres://«ann:hush»@db","query":"{ login(password: \\"«hush»\\") }"}',
    '\uFEFF{"password":"«hush»"}\n{"password":"«hush»"}',
    '{"user":"ann","password":"«hu»',
  ],
  'application/x-www-form-urlencoded': ['password=«hu+sh»&user=ann&code=«hush»', '{"password":"«hush»"}'],
  'multipart/form-data; boundary="b"': [
    `${part('user', 'ann')}${part('password', '«hush»')}${part('file', '{"secret":"«hush»"}', '; filename="a"')}--b--`,
    `${part('photo', '\0\x01', '; filename="token"\r\nContent-Type: image/png')}${part('api_key', '«hu»').trimEnd()}`,
  ],
  'text/event-stream': ['data: {"access_token":"«hush»"}\n\n'],
};

/** The kind, the input, and what must be left of it. */
export const REDACTIONS: [Kind, string, string][] = [
  ...Object.entries(CASES).flatMap(([kind, texts]) =>
    texts.map((text): [Kind, string, string] => [
      kind,
      text.replace(/[«»]/g, ''),
      text.replace(/«[^»]*»/g, 'REDACTED'),
    ]),
  ),
  ['application/cloudevents+json', eventWith('hush'), eventWith('REDACTED')],
  ['application/json', '{"otp":123456,"n":1}', '{"otp":"REDACTED","n":1}'],
];

/** Each is repeated into a long text. A pattern that is not linear would not get through that. */
export const REPEATS = [
  ...['a', '1', ' ', '\n', '"', '\\', '[', '-', '?', '/', '://a:', '://a:b@', '?a', '?a=', 'key=', 'password="\\'],
  ...['eyJ', 'eyJaaaaaaaa-', 'Bearer ', 'token: ', '--key ', '<key>', '/reset/', '\r\na', `${pem('BEGIN')} `],
];
