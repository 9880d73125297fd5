// Polls a million objects, kills the connector, and checks that only the new ones follow. The connector, the dispatcher
// and NATS are real. The listing is an imitation, as filling a real store would take most of an hour.
import assert from 'node:assert';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { AddressInfo } from 'node:net';
import { ListObjectsV2Command } from '@aws-sdk/client-s3';
import { Duration } from 'cdk8s';
import { RuntimePath } from '../src/contract/pod-layout';
import { decodeRecords } from '../src/engine/records-message';
import { until } from '../test/nats/support/system';
import { clientOf, sourceOn } from '../test/sources/support/object-store';
import { Rig } from '../test/sources/support/rig';

const OBJECTS = Number(process.env.OBJECTS ?? 1_000_000);
const PAGE = 1000;
/** After the kill, one object in this many has other content and its old date. */
const CHANGED_EVERY = OBJECTS / 100;
const PATIENCE_SECONDS = 900;

let isChanged = false;
/** How long each whole listing took its client, in seconds. */
const listings: number[] = [];
let startedAt = 0;

function entryOf(index: number): string {
  const etag = (isChanged && index % CHANGED_EVERY === CHANGED_EVERY - 1 ? 'changed' : 'first').padEnd(32, '0');
  return (
    `<Contents><Key>in/2020/01/01/customer-${index}/photo.jpg</Key><LastModified>2020-01-01T00:00:00.000Z</LastModified>` +
    `<ETag>&quot;${etag}&quot;</ETag><Size>1024</Size><StorageClass>STANDARD</StorageClass></Contents>`
  );
}

const store = createServer(({ url }, response) => {
  const query = new URL(url!, 'http://store').searchParams;
  const from = Number(query.get('continuation-token') ?? 0);
  const to = Math.min(from + Number(query.get('max-keys') ?? PAGE), OBJECTS);
  if (from === 0) startedAt = performance.now();
  if (to === OBJECTS) listings.push((performance.now() - startedAt) / 1000);
  const entries = Array.from({ length: to - from }, (_, index) => entryOf(from + index)).join('');
  const next = `<IsTruncated>${to < OBJECTS}</IsTruncated><NextContinuationToken>${to}</NextContinuationToken>`;
  response.end(`<ListBucketResult><EncodingType>url</EncodingType>${next}${entries}</ListBucketResult>`);
});

async function listBare(endpoint: string): Promise<void> {
  const client = clientOf(endpoint);
  for (let token: string | undefined, more = true; more;) {
    const page = await client.send(new ListObjectsV2Command({ Bucket: 'large', ContinuationToken: token }));
    [token, more] = [page.NextContinuationToken, page.IsTruncated!];
  }
  client.destroy();
}

async function main(): Promise<void> {
  await once(store.listen(0, '127.0.0.1'), 'listening');
  const endpoint = `http://127.0.0.1:${(store.address() as AddressInfo).port}`;
  const source = sourceOn(endpoint, 'large', { prefix: 'in/', pollInterval: Duration.hours(1) });
  const rig = await Rig.start(source, { jetStream: { syncWrites: true } });
  const [connector] = rig.connectors;
  const peakMiB = (): number =>
    Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${connector.child!.pid}/status`, 'utf8'))![1]) / 1024;
  const loadState = async (): Promise<ReadonlyMap<string, Buffer | null>> => {
    const answer = await fetch(`${rig.connectorUrl}state`, { method: 'POST' });
    return decodeRecords(Buffer.from(await answer.arrayBuffer())).changes!;
  };
  try {
    await until(() => assert.equal(listings.length, 1), PATIENCE_SECONDS);
    await until(async () => assert(!String((await loadState()).get('scopes')).includes('since')));
    const stateBytes = [...(await loadState()).values()].reduce((sum, value) => sum + value!.length, 0);
    const firstPeak = peakMiB();

    await connector.stop();
    isChanged = true;
    const restartedAt = performance.now();
    await connector.start().ready();
    const restartSeconds = (performance.now() - restartedAt) / 1000;
    await rig.called(100, PATIENCE_SECONDS);
    await until(async () => assert.match(await (await connector.probe(RuntimePath.METRICS)).text(), /"event"} 100\n/));
    assert.equal(rig.calls.filter(({ body }) => body.includes('changed')).length, rig.calls.length);
    const secondPeak = peakMiB();

    await listBare(endpoint);
    const [first, second, bare] = listings;
    const row = (seconds: number, peak?: number): object => ({
      seconds: Number(seconds.toFixed(1)),
      'of the bare client': Number((seconds / bare).toFixed(2)),
      ...(peak && { 'peak MiB': Math.round(peak) }),
    });
    console.table({
      'first listing': row(first, firstPeak),
      'after a kill': row(second, secondPeak),
      'bare client': row(bare),
    });
    console.log(
      `${OBJECTS} objects: ${(stateBytes / 1e6).toFixed(1)} MB of state, and ready ${restartSeconds.toFixed(1)} s after the kill.`,
    );
    console.log('The 100 changed objects gave 100 events, and the others none.');
  } finally {
    await rig.stop();
    store.close().closeAllConnections();
  }
}

void main();
