import { Lazy } from 'cdk8s';
import { EnvValue } from 'cdk8s-plus-27';
import { Cluster, Code, Scaling, Source, Target, Trigger } from '../../src';
import { STRIPE_KEY } from '../rules/redaction-cases';
import { Define, envOf, errorsOf, fn, job, synth } from '../support/synth';

const RANDOM = 'k3j4h5g6f7d8s9a0q1w2';
const withEnv =
  (env: Record<string, string | EnvValue>): Define =>
  (chart) =>
    fn(chart, 'fn', { env });
const withArgs =
  (...args: string[]): Define =>
  (chart) =>
    job(chart, 'job', { code: Code.fromImage('example.com/app:1', { args }), runtime: undefined });
const scheduled =
  (payload: unknown, url = 'https://example.com/'): Define =>
  (chart) =>
    new Trigger(chart, 'tick', { source: Source.schedule('0 * * * *', { payload }), target: Target.fromUrl(url) });
const scaledBy =
  (metadata: Record<string, string>): Define =>
  (chart) =>
    fn(chart, 'fn', { scaling: Scaling.keda({ max: 2, scalers: [{ type: 'redis', metadata }] }) });

test.each([
  ['STRIPE', STRIPE_KEY],
  ['DATABASE_URL', 'postgres://ann:swordfish@db/shop'],
  ['CONNECTION', 'Server=db;Password=swordfish'],
  ['PGPASSWORD', 'swordfish'],
  ['SMTP_PASS', '123456'],
  ['SECRET_KEY_BASE', 'swordfish'],
  ['OPENAI_API_KEY_PROD', 'swordfish'],
  ['AWS_SECRET_ACCESS_KEY', `/${RANDOM}/K7+x`],
  ['MAPS_KEY', RANDOM],
  ['SETTINGS', '{"db":{"password":"swordfish"}}'],
])('the variable %s is refused, with the line to write and without its value', (name, value) => {
  const errors = errorsOf(withEnv({ [name]: value }));
  expect(errors).toEqual([expect.stringContaining(`${name}: kplus.EnvValue.fromSecretValue({`)]);
  expect(errors[0]).not.toMatch(/swordfish|123456|k3j4/);
  expect(envOf(synth(withEnv({ [name]: EnvValue.fromValue(value) })).container())[name]).toBe(value);
});

test.each([
  ['TOKEN_URL', 'https://login.example/oauth2/v2.0/token'],
  ['MAX_TOKENS', '4096'],
  ['PASSWORD_MIN_LENGTH', '12'],
  ['SECRET_NAME', 'database'],
  ['SECRET_ID', 'prod/database'],
  ['SECRETS_PROVIDER', 'vault'],
  ['TOKEN_AUDIENCE', '0b2c9a10-1111-2222-3333-444455556666'],
  ['COST_PER_TOKEN', '0.002'],
  ['API_TOKEN', '${API_TOKEN}'],
  ['DB_PASSWORD', '${DB_PASSWORD:=none}'],
  ['DB_PASSWORD', ''],
  ['DB_PASSWORD', 'vault:secret/data/db#password'],
  ['DATABASE_URL', 'postgres://ann:${DB_PASSWORD}@db/shop'],
  ['DATABASE_URL', 'postgres://ann@db:5432/shop?sslmode=require'],
  ['JWT_PUBLIC_KEY', RANDOM],
  ['SIGNING_KEY', `-----BEGIN PUBLIC KEY-----\n${RANDOM}\n-----END PUBLIC KEY-----`],
  ['STRIPE_KEY', `pk_live_${RANDOM}`],
  ['SENTRY_DSN', `https://${RANDOM}@o1.ingest.sentry.io/2`],
  ['GOOGLE_APPLICATION_CREDENTIALS', '/google/account.json'],
  ['CORS_ALLOW_CREDENTIALS', 'true'],
  ['S3_KEY', 'uploads/2024/report-final.csv'],
  ['AUTH', 'basic'],
  ['COMMIT', '57fe8de0a1b2c3d4e5f60718293a4b5c6d7e8f90'],
])('the variable %s=%j is no credential', (name, value) => {
  expect(envOf(synth(withEnv({ [name]: value })).container())[name]).toBe(value);
});

test.each<[string, Define]>([
  ['env.API_TOKEN', (chart) => fn(chart).addEnv('API_TOKEN', 'swordfish')],
  ['env.API_TOKEN', withEnv({ API_TOKEN: Lazy.any({ produce: () => 'swordfish' }) })],
  ['args', withArgs('--password', 'swordfish')],
  ['args', withArgs('--token=swordfish1')],
  ['args', withArgs('sh', '-c', 'PGPASSWORD=swordfish psql')],
  ['payload', scheduled({ db: { password: 'swordfish' } })],
  ['Target.fromUrl()', scheduled(undefined, 'https://example.com/run?api_key=swordfish')],
  ['Target.fromUrl()', scheduled(undefined, 'amqp://ann:swordfish@mq')],
  ['scaling.scalers.metadata.password', scaledBy({ password: 'swordfish' })],
  ['scaling.scalers.metadata.host', scaledBy({ host: 'amqp://ann:swordfish@mq' })],
  ['podAnnotations.check', (chart) => fn(chart, 'fn', { podAnnotations: { check: '{"password":"swordfish"}' } })],
  ['tracing.endpoint', (_, app) => Cluster.configure(app, { tracing: { endpoint: `http://otel/${STRIPE_KEY}` } })],
])('a credential in %s is refused, and not shown (%#)', (prop, define) => {
  const errors = errorsOf(define);
  expect(errors).toEqual([expect.stringContaining(`\`${prop}\``)]);
  expect(errors[0]).not.toMatch(/swordfish|k3j4/);
});

test.each<[string, Define]>([
  ['--secret tls-2024', withArgs('--secret', 'tls-2024', '--no-password', 'shop', '--password-file', '/run/db')],
  ['--password "$PASSWORD"', withArgs('sh', '-c', 'login --password "$PASSWORD"')],
  ['"token":"ETH"', scheduled({ token: 'ETH', key: 'reports/a.csv', password: '${PASSWORD}' })],
  ['"passwordFromEnv":"REDIS_PASSWORD"', scaledBy({ passwordFromEnv: 'REDIS_PASSWORD', authModes: 'bearer' })],
])('%s only refers to one', (text, define) => {
  const written = JSON.stringify(synth(define).objects).replaceAll('\\', '');
  expect(written).toContain(text.split(' ').at(-1));
});
