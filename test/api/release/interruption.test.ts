import type { KubeObject } from '../../../src/runner';
import { startCli } from '../../runner/support/cli';
import { configMap, deployment, object, secret, service } from '../../runner/support/objects';
import { eventually, failureOf } from '../../runner/support/sandbox';
import { KUBECONFIG } from '../support/api-server';
import { writeOf } from '../support/fault-proxy';
import { box, proxy } from '../support/world';

const lease = object('coordination.k8s.io/v1', 'Lease', 'cdk8s-fn.app');
const statuses = async () => (await box.history()).map(({ status }) => status);

function start(command: string[], objects: KubeObject[], kubeconfig = KUBECONFIG) {
  const args = [...command, '-f', '-', '--release', 'app', '-n', box.namespace, '--yes'];
  return startCli(args, { env: { KUBECONFIG: kubeconfig }, input: JSON.stringify(objects) });
}

/** An apply that holds the lock for as long as it lives, since its Deployment never becomes ready. */
async function startStuckApply(kubeconfig?: string) {
  const run = start(['apply'], [deployment('web')], kubeconfig);
  await eventually(() => box.get(deployment('web')));
  return run;
}

test.each(['SIGINT', 'SIGTERM', 'SIGHUP'] as const)('%s stops an apply cleanly and frees the lock', async (signal) => {
  const { child, result } = await startStuckApply();
  // As from the terminal, and then from npx.
  child.stderr!.on('data', (chunk) => String(chunk).includes('Stopping') && child.kill(signal));
  child.kill(signal);
  expect(await result).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Interrupted. Revision 1 may be applied in part'),
  });
  expect([await box.get(lease), await statuses()]).toEqual([undefined, ['interrupted']]);
});

test('an interrupted apply finishes the write under way, and starts no other', async () => {
  const controller = new AbortController();
  let isAwaited = false;
  proxy.on(writeOf('configmaps'), async (exchange) => {
    controller.abort();
    const upstream = await exchange.forward();
    isAwaited = !exchange.response.closed;
    upstream.pipe(exchange.response.writeHead(upstream.statusCode!, upstream.headers));
  });
  const error = await failureOf(
    box.apply([configMap('one'), deployment('web')], { cluster: proxy.cluster, signal: controller.signal }),
  );
  expect([error.code, isAwaited, proxy.objectWrites, await box.names(configMap(''))]).toEqual([
    'interrupted',
    true,
    ['PATCH configmaps/one'],
    ['one'],
  ]);
});

test("a live holder keeps others out, and a killed one's lock expires", async () => {
  const { child } = await startStuckApply();
  const error = await failureOf(box.apply([configMap('one')], { timeoutMs: 500 }));
  expect(error).toMatchObject({ code: 'locked', message: expect.stringContaining(`pid ${child.pid}`) });

  child.kill('SIGKILL');
  expect((await box.get(lease)).spec.leaseDurationSeconds).toBeLessThan(15);
  await box.apply([configMap('one')], { timeoutMs: 15_000 });
  expect([await statuses(), await box.names(deployment(''))]).toEqual([['interrupted', 'succeeded'], []]);
});

test('concurrent applies take turns, and leave one of their manifests', async () => {
  await Promise.all(['a', 'b', 'c'].map((name) => box.apply([configMap(name), service(name)])));
  expect(await statuses()).toEqual(['succeeded', 'succeeded', 'succeeded']);
  const names = await box.names(configMap(''));
  expect([names.length, await box.names(service(''))]).toEqual([1, names]);
});

test('a holder whose lock is taken stops, and writes nothing more', async () => {
  const { result } = await startStuckApply();
  await box.edit(lease, { spec: { holderIdentity: 'another' } });
  expect(await result).toMatchObject({ code: 1, stderr: expect.stringContaining('lost the lock: another took it') });
  expect([await box.names(deployment('')), (await box.get(lease)).spec.holderIdentity]).toEqual([['web'], 'another']);
});

test('a holder that cannot renew its lock stops', async () => {
  const { result } = await startStuckApply(proxy.kubeconfig);
  proxy.on(writeOf('leases'), (exchange) => exchange.fail(503), Infinity);
  expect(await result).toMatchObject({ code: 1, stderr: expect.stringContaining('it could not be renewed in time') });
});

describe('kill -9 just after any write', () => {
  const before = [configMap('updated'), configMap('pruned'), deployment('replaced')];
  const during = [configMap('updated', { key: 'new' }), service('created'), deployment('replaced', { app: 'other' })];
  const after = [configMap('updated', { key: 'last' })];

  test.each([
    ['apply', ['apply', '--no-wait', '--replace']],
    ['destroy', ['destroy']],
  ])(
    'of %s leaves no orphan',
    async (_, command) => {
      let [writes, lastWrite] = [0, 0];
      let run: ReturnType<typeof start>;
      proxy.on(
        ({ isWrite }) => isWrite && ++writes === lastWrite,
        async (exchange) => {
          (await exchange.forward()).resume();
          run.child.kill('SIGKILL');
        },
        Infinity,
      );

      for (let isKilled = true; isKilled;) {
        await box.apply(before);
        [writes, lastWrite] = [0, lastWrite + 1];
        run = start(command, during, proxy.kubeconfig);
        isKilled = (await run.result).code !== 0;
        // Its expiry is tested above.
        if (await box.get(lease)) await box.delete(lease);

        await box.apply(after);
        const left = await Promise.all([configMap(''), service(''), deployment('')].map((kind) => box.names(kind)));
        expect([lastWrite, left.flat(), (await box.get(after[0])).data]).toEqual([
          lastWrite,
          ['updated'],
          { key: 'last' },
        ]);
        await box.destroy();
        expect(await box.names(secret('', {}))).toEqual([]);
        expect(lastWrite).toBeLessThan(30);
      }
      expect(lastWrite).toBeGreaterThan(7);
    },
    120_000,
  );
});
