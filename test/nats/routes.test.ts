import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sign } from '@octokit/webhooks-methods';
import { Secret } from 'cdk8s-plus-27';
import { manifestsOf, System, until } from './support/system';
import { Auth, Channel, ChannelClass, Cluster, JetStream, Source, Trigger, WebhookScheme } from '../../src';
import { RuntimeEnv } from '../../src/contract/runtime-config';
import { bearer, ecKey, jwkOf, useIssuers } from '../runtime/auth/issuer';
import { Client } from '../runtime/support/client';
import { useSink } from '../runtime/support/sink';
import { useCollector } from '../runtime/tracing/collector';
import { fn } from '../support/synth';

const [issuers, sink, collector] = [useIssuers(), useSink(), useCollector()];
const key = ecKey('a');
const SECRET = 'a-long-signing-secret';
let system: System;
let outside: Client;

beforeAll(async () => {
  issuers.publish('main', [jwkOf(key)]);
  const objects = manifestsOf((chart) => {
    Cluster.configure(chart, { tracing: { endpoint: collector.endpoint() }, tlsInFront: true });
    const target = new Channel(chart, 'hooks', {
      channelClass: ChannelClass.jetStream(new JetStream(chart, 'events')),
    });
    const auths = {
      github: Auth.webhook(WebhookScheme.GITHUB, Secret.fromSecretName(chart, 'secret', 'signing')),
      token: Auth.jwt({ issuer: issuers.url('main'), audience: 'shop' }),
    };
    for (const [id, auth] of Object.entries(auths)) {
      new Trigger(chart, id, { source: Source.http({ anyHost: true, path: `/${id}`, auth }), target });
    }
    new Trigger(chart, 'on-hook', { source: Source.channel(target), target: fn(chart) });
  });
  system = await new System(objects, { fn: sink.url('') }).startServers();
  mkdirSync(join(system.folder, 'signing'));
  writeFileSync(join(system.folder, 'signing/current'), SECRET);
  const [container] = objects.find(({ kind, metadata }) => kind === 'Deployment' && /dispatcher/.test(metadata.name))
    .spec.template.spec.containers;
  expect(container.volumeMounts).toContainEqual(expect.objectContaining({ mountPath: '/var/cdk8s-fn/auth/signing' }));
  container.env.push({ name: RuntimeEnv.AUTH_DIR, value: system.folder });
  outside = new Client(Number(new URL((await system.startDispatcher()).publicOrigin).port));
});
afterAll(() => system.stop());

test('the dispatcher stores only what passes its route, and no credential', async () => {
  const signed = { 'x-hub-signature-256': await sign(SECRET, 'signed') };
  const token = bearer(await issuers.sign('main', key, 'ES256'));
  const post = async (path: string, body: string, headers: {}) => (await outside.call({ path, body, headers })).status;
  expect([await post('/github', 'forged', signed), await post('/token', 'forged', signed)]).toEqual([401, 401]);
  expect([await post('/github', 'signed', signed), await post('/token', 'allowed', token)]).toEqual([202, 202]);
  await until(() => expect(sink.received.map(({ text }) => text).sort()).toEqual(['allowed', 'signed']));
  expect(JSON.stringify(sink.received.map(({ headers }) => headers))).not.toMatch(/sha256=|eyJ/);
});

test("a request's trace goes on through the stream to its delivery", async () => {
  const headers = { 'x-hub-signature-256': await sign(SECRET, 'traced') };
  await outside.call({ id: 'traced', path: '/github', body: 'traced', headers });
  const request = await collector.ofCall('traced');
  const [delivery] = await collector.matching(({ parentSpanId }) => parentSpanId === request.spanId, 1);
  expect([request.name, delivery.name, delivery.attributes['http.response.status_code']]).toEqual([
    'POST /github',
    'deliver on-hook',
    202,
  ]);
  const traceparent = `00-${request.traceId}-${delivery.spanId}-01`;
  expect(sink.received).toMatchObject([{ headers: { traceparent, 'ce-traceparent': traceparent } }]);
});
