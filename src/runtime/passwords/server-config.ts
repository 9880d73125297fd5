import { NATS_USER, type Passwords } from '../../contract/passwords';

/** Closes each port of a server's configuration. Monitoring can have no password, so it moves to loopback. */
export function lockDown(config: string, { password, routes }: Passwords): string {
  const authorization = (secret: string): string =>
    `authorization { user: "${NATS_USER}", password: ${quote(secret)} }`;
  return (
    config
      .replace(/^http_port: (\d+)$/m, 'http: "127.0.0.1:$1"')
      .replaceAll('"nats://', `"nats://${NATS_USER}:${encodeURIComponent(routes)}@`)
      .replace(/^cluster \{$/m, `$&\n  ${authorization(routes)}`) + `${authorization(password)}\n`
  );
}

/** What a client of NATS sends first. */
export function signInLine({ password }: Passwords): string {
  return `CONNECT ${JSON.stringify({ user: NATS_USER, pass: password, verbose: false, name: 'disk' })}\r\n`;
}

/** With every byte escaped, no password can end the string or name a variable. */
function quote(text: string): string {
  return `"${Buffer.from(text).toString('hex').replace(/../g, '\\x$&')}"`;
}
