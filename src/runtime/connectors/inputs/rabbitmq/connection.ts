import { unescape } from 'node:querystring';
import { type ChannelModel, connect, credentials } from 'amqplib';
import type { RabbitMqSecret, RabbitMqSettings } from '../../../../contract/inputs/rabbitmq';
import { isLoopback } from '../../../../rules/http';
import type { InputHost } from '../../host';

/** Either side gives up on a connection after two or three of these in silence. */
export const HEARTBEAT_SECONDS = 10;
const CONNECT_MS = 10_000;

/** Signs in. The connection is cut when `signal` is aborted. */
export async function openConnection(
  settings: RabbitMqSettings,
  host: InputHost,
  signal: AbortSignal,
): Promise<ChannelModel> {
  const secret = (name: RabbitMqSecret): string | undefined => host.secret(name);
  const url = parseUrl(secret('url') ?? '', settings);
  const cert = secret('cert');
  const options = {
    ca: secret('ca'),
    cert,
    key: secret('key'),
    credentials: loginOf(url, cert !== undefined),
    clientProperties: { connection_name: `cdk8s-fn ${host.namespace}/${host.trigger}` },
    noDelay: true,
    timeout: CONNECT_MS,
    signal,
  };
  if (!url.searchParams.has('heartbeat')) url.searchParams.set('heartbeat', String(HEARTBEAT_SECONDS));
  return connect(url.href, options).catch((cause: NodeJS.ErrnoException) => {
    throw new Error(`cannot sign in to RabbitMQ at ${url.host}: ${explain(cause)}`);
  });
}

/** No error shows the text, which holds the password. */
function parseUrl(text: string, { needsTls, allowPlaintext }: RabbitMqSettings): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  // A "/", "?" or "#" in a password ends the host early, and leaves the "@" behind it.
  if (!url?.hostname || !/^amqps?:$/.test(url.protocol) || `${url.pathname}${url.search}${url.hash}`.includes('@')) {
    throw new Error(
      'the value of `url` must be like amqps://USER:PASSWORD@HOST:5671/VHOST, with any punctuation in those parts percent-encoded',
    );
  }
  if (url.protocol === 'amqps:') return url;
  if (needsTls) throw new Error('the source has `tls`, but its `url` starts with amqp://. Change that to amqps://');
  if (!allowPlaintext && !isLoopback(url.hostname)) {
    throw new Error(
      '`url` starts with amqp://, so the login and the events would cross the network unencrypted. ' +
        'Use amqps://. If a service mesh encrypts the connection, set `allowPlaintext: true`',
    );
  }
  return url;
}

function loginOf(
  { username, password }: URL,
  hasCertificate: boolean,
): ReturnType<typeof credentials.external> | undefined {
  if (username === '' && password === '') return hasCertificate ? credentials.external() : undefined;
  // The client would decode the escapes of the URL as Latin-1.
  return credentials.plain(unescape(username), unescape(password));
}

function explain({ message, code = '' }: NodeJS.ErrnoException): string {
  if (message.includes('ACCESS_REFUSED')) return 'it refused the login. Check the user and the password in `url`';
  if (message.includes('ConnectionOpenOk')) {
    return 'it refused the virtual host. Check that the one in `url` exists, and that the user has permissions there';
  }
  const isUntrusted = /SELF_SIGNED|UNABLE_TO_(VERIFY|GET_ISSUER)/.test(code);
  return isUntrusted ? `${message}. Give \`tls.caCert\` the authority that signed its certificate` : message || code;
}
