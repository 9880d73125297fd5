import { parse } from 'yaml';
import { FIXTURES, OPENFAAS, resources, stack } from './fixtures';
import { importFiles, importPath, matching } from './support';
import { isCredential } from '../../src/importers/input/credentials';

const withoutComments = (main: string) => main.replace(/^ *\/\/.*\n/gm, '');

describe.each(Object.entries(FIXTURES))('%s', (_, files: Record<string, string>) => {
  const rewritten = (change: (text: string) => string | Buffer) =>
    Object.fromEntries(
      Object.entries(files).map(([path, text]) => [path, /\.ya?ml$/.test(path) ? change(text) : text]),
    );

  test.each<[string, (text: string) => string | Buffer]>([
    ['a byte order mark and CRLF', (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`],
    ['UTF-16', (text) => Buffer.from(`\uFEFF${text}`, 'utf16le')],
    ['tabs', (text) => text.replace(/^( {4})+/gm, (indent) => '\t'.repeat(indent.length / 4))],
    [
      'keys in another case',
      (text) => text.replace(/^( *)(spec|functions|image|run|apiVersion|metadata):/gm, (key) => key.toUpperCase()),
    ],
  ])('gives the same project with %s', async (__, change) => {
    const [plain, changed] = [await importFiles(files), await importFiles(rewritten(change))];
    expect(withoutComments(changed.main)).toBe(withoutComments(plain.main));
  });
});

test('a definition in Latin-1 is refused, and another file in it is passed over', async () => {
  const latin1 = (text: string) => Buffer.from(`# J\xf6rg\n${text}`, 'latin1');
  await expect(importFiles({ ...OPENFAAS, 'stack.yml': latin1(OPENFAAS['stack.yml']) })).rejects.toThrow(
    /stack\.yml:1: this is not valid UTF-8 text\. Save the file as UTF-8\./,
  );
  const { notes } = await importFiles({ ...OPENFAAS, 'other.yml': latin1('a: b') });
  expect(notes).toContainEqual(expect.stringMatching(/other\.yml:1 This file was left out, as it is not UTF-8/));
});

test('JSON is read too', async () => {
  const json = JSON.stringify(parse(OPENFAAS['stack.yml'], { schema: 'failsafe' }), undefined, '\t');
  const [plain, changed] = [
    await importFiles(OPENFAAS),
    await importFiles({ ...OPENFAAS, 'stack.json': json }, 'stack.json'),
  ];
  expect(withoutComments(changed.main)).toBe(withoutComments(plain.main));
});

const notesOn = async (...lines: string[]) => {
  const imported = await importFiles({ 'stack.yml': stack('image: fn', ...lines) });
  return { notes: imported.notes.filter((note) => !note.includes('stack.yml:3')), app: imported.synth() };
};

test('of two equal keys the later is used, and says so', async () => {
  const { notes, app } = await notesOn('image: later');
  expect([app.container().image, notes]).toEqual([
    'later',
    ['guess stack.yml:5 `image` is also on line 4. This one, the later, was used.'],
  ]);
});

test('a function with no name gets one, and says so', async () => {
  const imported = await importFiles({
    'a.yaml': FIXTURES.JSFUNCTION['function.yaml'].replace('  name: listener\n', ''),
  });
  expect(imported.notes).toContain('guess a.yaml:3 This function has no name, so it is "function".');
});

test('anchors and merges are followed', async () => {
  const text = `x-common: &common { image: shared, environment: { A: 1 } }\n${stack('<<: *common', 'image: own')}`;
  const app = (await importFiles({ 'stack.yml': text })).synth();
  expect([app.container().image, app.env('fn')]).toEqual(['own', { A: '1' }]);
});

test('a key that nothing reads is reported at any depth, without its value, unless it is empty', async () => {
  const { notes } = await notesOn(
    'colour: hunter2',
    'limits:',
    '  memory: 1Gi',
    '  swap: 1Gi',
    'unset: { inner: [], other: "" }',
  );
  expect(notes).toEqual([
    'dropped stack.yml:5 `colour` has no equivalent, and was left out.',
    'dropped stack.yml:8 `swap` has no equivalent, and was left out.',
  ]);
});

test('a value of the wrong kind is reported, and the rest is imported', async () => {
  const { notes, app } = await notesOn(
    'limits: { memory: lots, cpu: 2 }',
    'environment: [A=b]',
    'labels: { com.openfaas.scale.min: -1, "a b": c }',
  );
  expect(app.container().resources.limits.cpu).toBe('2000m');
  expect(notes).toEqual(
    matching(
      /:5 `memory` must be a size/,
      /:6 `environment` must be a map/,
      /:7 `com.openfaas.scale.min` must be a whole number/,
      /:7 OpenFaaS scaled on calls/,
      /:7 `a b` is not a valid Kubernetes label/,
    ),
  );
});

test("Docker's units are read as Docker would", async () => {
  const { notes, app } = await notesOn('limits: { memory: 40m }');
  expect(app.container().resources.limits.memory).toBe('40Mi');
  expect(notes).toEqual(matching(/^guess stack.yml:5 "40m" is no size/));
});

test('a folder may hold several formats, and files that are none', async () => {
  const imported = await importFiles({
    ...FIXTURES.JSFUNCTION,
    'faas/stack.yml': stack('image: fn'),
    'chart/values.yaml': 'runtime: {{ broken',
    'node_modules/pkg/stack.yml': stack('image: ignored').replace('fn:', 'ignored:'),
  });
  expect([imported.platforms, imported.functions.map(({ name }) => name)]).toEqual([
    ['JSFunction', 'OpenFaaS'],
    ['listener', 'fn'],
  ]);
});

test('a template among the definitions is reported, and the rest is imported', async () => {
  const template = 'apiVersion: kubeless.io/v1beta1\nkind: Function\nmetadata:\n  name: {{ .Release.Name }}\n';
  const imported = await importFiles({ 'chart/fn.yaml': template, 'stack.yml': stack('image: fn') });
  expect(imported.functions).toEqual([{ name: 'fn' }]);
  expect(imported.notes[0]).toMatch(/^supply fn.yaml:4 This file looks like a template/);
  expect(imported.main).toContain('// TODO(supply) chart/fn.yaml:4:');
  await expect(importFiles({ 'chart/fn.yaml': template })).rejects.toThrow('fn.yaml:4: this looks like a template');
});

test.each([
  [
    'version: "3"\nservices: { web: { image: nginx } }',
    /a.yml is a Docker Compose or Swarm file\. Name an OpenFaaS stack/,
  ],
  ['schema_version: 20180708\nname: fn\nruntime: node', /a.yml is a func.yaml of the Fn Project/],
  [
    'service: a\nprovider: { name: aws }\nfunctions: { a: { handler: a.b } }',
    /a.yml is a file of the Serverless Framework/,
  ],
  ['apiVersion: apps/v1\nkind: Deployment', /a.yml is a Kubernetes Deployment/],
  ['environment: { A: b }', /a.yml is an environment file/],
  ['', /a.yml is of no kind that can be imported/],
  ['just some text', /a.yml is of no kind that can be imported/],
  [resources('kubeless.io/v1beta1', ['CronJobTrigger', 't', {}]), /a.yml is for Kubeless, but defines no function/],
  [stack('image: a', ' environment: "hunter2'), /a.yml:4: this is not valid YAML/],
  [stack('environment: { A: "b" hunter2 }'), /a.yml:4: this is not valid YAML/],
  [stack('image: *hunter2'), /a.yml:4: this alias has no anchor/],
  [stack('image: {{ .Values.image }}'), /a.yml:4: this looks like a template/],
  [`\`\`\`yaml\n${stack('image: a')}`, /a.yml:1: .* Remove the Markdown fence/],
  [stack('image:\u00a0a', 'lang: go'), /a.yml:4: .* non-breaking space/],
  ['functions: &a { fn: *a }', /a.yml:1: the aliases here expand too far/],
])('%j is refused', async (text, message) => {
  const error = await importFiles({ 'a.yml': text }, 'a.yml').catch((thrown) => thrown);
  expect(error).toMatchObject({ name: 'ImportError', message: expect.stringMatching(message) });
  expect(error.message).not.toContain('hunter2');
});

test('a path that does not exist is refused', () =>
  expect(importPath('nowhere')).rejects.toThrow('nowhere does not exist.'));

test.each([
  ['PGPASSWORD', 'a', true],
  ['apiKey', 'a', true],
  ['aws_access_key_id', 'a', true],
  ['SMTP_PASS', '123456', true],
  ['github-token', 'a', true],
  ['DATABASE_URL', 'postgres://me:a@db/shop', true],
  ['CONNECTION', 'Server=db;Password=a', true],
  ['OPTIONS', '--token abc', true],
  ['slack_url', 'https://hooks.slack.com/services/T0/B0/x', true],
  ['X', `ghp_${'a'.repeat(36)}`, true],
  ['OPENAI_API_KEY_PROD', 'a', true],
  ['STRIPE_KEY_LIVE', 'a', true],
  ['DBPASS', 'a', true],
  ['TEAMS_URL', 'https://a.webhook.office.com/webhookb2/0b2c9a10-1111-2222-3333-444455556666', true],
  ['webhook_url', 'https://chat.example.com/in/k3j4h5g6f7d8s9a0q1w2', true],
  ['BOT_URL', `https://api.telegram.org/bot123456789:AA${'a'.repeat(33)}/getMe`, true],
  ['webhook_url', 'https://example.com/hooks/notifications', false],
  ['TOKEN_LIMIT', '20', false],
  ['secret_path', '/run/secrets/', false],
  ['api_secret', '/var/openfaas/secrets/api', false],
  ['TOKEN_URL', 'https://example.com/oauth/token', false],
  ['basic_auth', 'true', false],
  ['max_tokens', '100', false],
  ['PARTITION_KEY', 'id', false],
  ['DATABASE_URL', 'postgres://db:5432/shop', false],
])('%s=%s is a credential: %s', (name, value, expected) => expect(isCredential(name, value)).toBe(expected));

describe('schedules', () => {
  const importCron = (cron: string) =>
    importFiles({
      'a.yaml': resources(
        'fission.io/v1',
        ['Function', 'fn', {}],
        ['TimeTrigger', 't', { cron, functionref: { name: 'fn' } }],
      ),
    });
  const notesOf = (notes: string[]) => notes.filter((note) => note.includes('a.yaml:3'));

  test.each([
    ['0 1 * * *', 'CronJob', '0 1 * * *'],
    ['0 0 1 * * *', 'CronJob', '0 1 * * *'],
    [' 5/10  1 ? JAN mon-fri', 'CronJob', '5/10 1 ? JAN mon-fri'],
    ['*/90 * * * *', 'CronJob', '0 * * * *'],
    ['@daily', 'CronJob', '@daily'],
    ['@every 30m', 'CronJob', '*/30 * * * *'],
    ['@every 1h0m0s', 'CronJob', '0 * * * *'],
    ['@every 24h', 'CronJob', '0 0 * * *'],
    ['@every 7m', 'CronJob', '*/6 * * * *', /^guess .* Cron cannot run every 7m/],
    ['@every 10s', 'PingSource', '*/10 * * * * *', /^guess .* is dropped/, /^guess .* cannot count seconds/],
    ['30 0 1 * * *', 'PingSource', '30 0 1 * * *', /^guess .* is dropped/, /^guess .* cannot count seconds/],
  ] as Array<[string, string, string, ...RegExp[]]>)(
    '%s becomes a %s of %s',
    async (...[cron, kind, schedule, ...notes]) => {
      const imported = await importCron(cron);
      expect([imported.synth().one(kind).spec.schedule, notesOf(imported.notes)]).toEqual([
        schedule,
        matching(...notes),
      ]);
    },
  );

  test('a call that fails is not repeated', async () => {
    expect((await importCron('@daily')).synth().one('CronJob').spec.jobTemplate.spec.backoffLimit).toBe(0);
  });

  test.each(['Europe/Paris', 'US/Eastern', 'GMT', 'Etc/GMT+5'])(
    'the time zone %s becomes an option',
    async (timeZone) => {
      const { spec } = (await importCron(`CRON_TZ=${timeZone} 0 6 * * *`)).synth().one('CronJob');
      expect(spec).toMatchObject({ schedule: '0 6 * * *', timeZone });
    },
  );

  test.each(['0 0 30 2 *', '61 * * * *', '0 0 * * 7', '0 0 L * *', 'TZ=Mars/Base * * * * *', 'soon'])(
    '%s gets no trigger',
    async (cron) => {
      const imported = await importCron(cron);
      expect([imported.synth().all('CronJob'), notesOf(imported.notes)]).toEqual([
        [],
        matching(/^supply .* is not a schedule that would ever run/),
      ]);
    },
  );
});
