import type { ConnectionOptions, SASLOptions } from '@platformatic/kafka';
import type { KafkaSecret, KafkaSettings } from '../../../../contract/inputs/kafka';
import type { InputHost } from '../../host';

const MECHANISMS = ['PLAIN', 'SCRAM-SHA-256', 'SCRAM-SHA-512'];

/** What to do about an error, by a pattern of its description. */
const FIXES: readonly (readonly [RegExp, string])[] = [
  [/suitable SASL mechanism/, 'Check `sasl.mechanism`, and that this port of the broker takes SASL.'],
  [/SASL authentication failed/, 'Check `sasl`.'],
  [/requires TLS/, 'Set `tls`.'],
  [/alert (certificate required|bad certificate|unknown ca)/, 'Check `tls.cert` and `tls.key`.'],
  [/self-signed|unable to (verify|get local issuer)/, "Give `tls.caCert` the authority of the brokers' certificates."],
  [/Unknown topic/, 'Create it, or correct `topics`.'],
  [/authorization failed/i, 'Let its user read the topics and the consumer group.'],
  [/protocols are incompatible/, 'Another program reads with this `consumerGroup`. Choose another.'],
  [/Connection closed/, 'If this lasts, check whether the broker needs `tls` or `sasl`.'],
];

export function connectionOptionsOf({ usesTls }: KafkaSettings, host: InputHost): ConnectionOptions {
  const secret = (name: KafkaSecret): string | undefined => host.secret(name, name === 'password' || name === 'key');
  const [username, mechanism] = [secret('user'), secret('mechanism')?.trim() ?? 'PLAIN'];
  if (!MECHANISMS.includes(mechanism)) {
    // The value is not shown, as a wrong key may give the password.
    throw new Error(`\`sasl.mechanism\` must hold one of ${MECHANISMS.join(', ')}.`);
  }
  return {
    // It covers the handshakes of TLS and SASL, which are slow on a busy node.
    connectTimeout: 15_000,
    tls: usesTls ? { ca: secret('ca'), cert: secret('cert'), key: secret('key') } : undefined,
    sasl: username === undefined ? undefined : ({ mechanism, username, password: secret('password') } as SASLOptions),
  };
}

/** The client nests the cause in errors that only count its tries. */
export function describeKafkaError(error: unknown): string {
  const messages = new Set<string>();
  for (let next = error as Partial<AggregateError> | undefined; next;) {
    if (!next.errors?.length && next.message) messages.add(next.message.trim().replace(/\.$/, ''));
    next = next.errors?.[0] ?? next.cause;
  }
  const description = [...messages].join(': ');
  return [`${description}.`, ...(FIXES.find(([pattern]) => pattern.test(description))?.slice(1) ?? [])].join(' ');
}
