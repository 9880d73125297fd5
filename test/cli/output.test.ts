import { spawnSync } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { CLI, folderWith } from '../runner/support/cli';

test('output that cannot be written is an error with no stack trace', () => {
  const channel = { apiVersion: 'messaging.knative.dev/v1', kind: 'Channel', metadata: { name: 'orders' } };
  const file = join(folderWith({ 'channel.json': channel }), 'channel.json');
  const readOnly = openSync(file, 'r');
  const { status, stderr } = spawnSync(process.execPath, [CLI, 'graph', '-f', file], {
    stdio: ['ignore', readOnly, 'pipe'],
  });
  closeSync(readOnly);
  expect([status, stderr.toString()]).toEqual([
    1,
    expect.stringMatching(/^Error: The output is incomplete: EBADF.*\n$/),
  ]);
});
