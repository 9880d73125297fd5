import { lookup } from 'node:dns';
import { existsSync, readFileSync } from 'node:fs';
import { connect } from 'node:net';
import type { AnnouncementConfig } from '../../../contract/runtime-config';
import { ANNOUNCEMENT_PATH } from '../../../contract/waker';

const TIMEOUT_MS = 2000;

/** Tells each waker that this pod takes calls. One that does not hear it learns it from Kubernetes, a second later. */
export function announce(name: string, { host, port, tokenFile }: AnnouncementConfig): void {
  if (!existsSync(tokenFile)) return;
  // A caller is waiting, and the first request of Node's HTTP client takes several times as long as this.
  const authorization = `Bearer ${readFileSync(tokenFile, 'utf8')}`;
  const head = `POST ${ANNOUNCEMENT_PATH}${name} HTTP/1.1\r\nhost: ${host}\r\nauthorization: ${authorization}\r\ncontent-length: 0\r\n\r\n`;
  lookup(host, { all: true }, (error, wakers) => {
    for (const { address } of error ? [] : wakers) {
      const socket = connect({ host: address, port, timeout: TIMEOUT_MS });
      for (const event of ['data', 'timeout', 'error']) socket.on(event, () => socket.destroy());
      socket.write(head);
    }
  });
}
