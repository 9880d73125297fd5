import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  connect,
  credsAuthenticator,
  type NatsConnection,
  nkeyAuthenticator,
  type NodeConnectionOptions,
} from './nats';
import { SetupError } from './setup-error';
import { type DispatcherConfig, DispatcherEnv } from '../../contract/dispatcher';
import { NATS_USER, PasswordEnv } from '../../contract/passwords';
import { fail } from '../shared/exit';

const OLDEST_VERSION = [2, 12];

/** Connects once. From then on the client reconnects by itself, for ever. */
export async function openConnection({ name, namespace, servers }: DispatcherConfig): Promise<NatsConnection> {
  const connection = await connect({
    name: `cdk8s-fn ${namespace}/${name}`,
    servers: [...servers],
    timeout: 5000,
    maxReconnectAttempts: -1,
    reconnectTimeWait: 250,
    ignoreAuthErrorAbort: true,
    // A node that loses power closes no connection.
    pingInterval: 3000,
    // Otherwise each request captures a stack trace.
    noAsyncTraces: true,
    ...credentialsOf(servers.some((url) => url.startsWith('tls:'))),
  }).catch((error: Error) => {
    throw refusalIn(error) ?? error;
  });
  const problem = problemWith(connection.info!);
  if (problem !== undefined) {
    await connection.close();
    throw new SetupError(problem);
  }
  if (PasswordEnv.password in process.env) void restartIfRefused(connection);
  return connection;
}

/** Not by the error's class, which a sign-in that only timed out has too. */
function refusalIn({ message }: Error): SetupError | undefined {
  if (!/Authorization Violation|Authentication Expired/i.test(message)) return undefined;
  const fix =
    PasswordEnv.password in process.env
      ? "If its Secret has changed, restart the server's StatefulSet."
      : 'Check `credentials`.';
  return new SetupError(`The NATS server refused to sign the dispatcher in (${message}). ${fix}`);
}

/** The server has restarted with a new password. A new container gets that in its variable. */
async function restartIfRefused(connection: NatsConnection): Promise<void> {
  for await (const status of connection.status()) {
    const refusal = status.type === 'error' && refusalIn(status.error);
    if (refusal) fail(refusal.message);
  }
}

/** An older server ignores the settings that it does not know, without a word. */
export function problemWith({ version }: { readonly version: string }): string | undefined {
  const [major, minor] = version.split('.').map(Number);
  const isRecent = major > OLDEST_VERSION[0] || (major === OLDEST_VERSION[0] && minor >= OLDEST_VERSION[1]);
  return isRecent
    ? undefined
    : `The NATS server is version ${version}. Upgrade it to ${OLDEST_VERSION.join('.')} or later.`;
}

function credentialsOf(wantsTls: boolean): Partial<NodeConnectionOptions> {
  const folder = process.env[DispatcherEnv.CREDENTIALS_DIR];
  const read = (key: string): string | undefined =>
    folder && existsSync(join(folder, key)) ? readFileSync(join(folder, key), 'utf8') : undefined;
  const pass = process.env[PasswordEnv.password] ?? read('password');
  const [creds, nkey] = ['creds', 'nkey'].map(read);
  const tls = { ca: read('ca.crt'), cert: read('tls.crt'), key: read('tls.key') };
  return {
    ...(pass !== undefined && { user: read('user') ?? NATS_USER, pass }),
    token: read('token'),
    ...(creds && { authenticator: credsAuthenticator(Buffer.from(creds)) }),
    ...(nkey && { authenticator: nkeyAuthenticator(Buffer.from(nkey.trim())) }),
    ...((wantsTls || tls.ca || tls.cert) && { tls }),
  };
}
