import { lookup } from 'node:dns';
import { existsSync, readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import type { AnnouncementConfig } from '../../../contract/runtime-config';
import { ANNOUNCEMENT_PATH } from '../../../contract/waker';
import { post } from '../../shared/post';

const TIMEOUT_MS = 2000;

/** Tells each waker that this pod takes calls. One that does not hear it learns it from Kubernetes, a second later. */
export async function announce(name: string, { host, port, tokenFile }: AnnouncementConfig): Promise<void> {
  if (!existsSync(tokenFile)) return;
  const authorization = `Bearer ${readFileSync(tokenFile, 'utf8')}`;
  const wakers = await promisify(lookup)(host, { all: true }).catch(() => []);
  await Promise.allSettled(
    wakers.map(({ address, family }) => {
      const url = new URL(`http://${family === 6 ? `[${address}]` : address}:${port}${ANNOUNCEMENT_PATH}${name}`);
      return post(url, [['authorization', authorization]], undefined, TIMEOUT_MS);
    }),
  );
}
