import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { callKube } from '../../src/runtime/shared/kube-api';
import { Tokens } from '../../src/runtime/waker/tokens';

// The e2e tier has the tokens and the keys of a real cluster.
jest.mock('../../src/runtime/shared/kube-api', () => ({ callKube: jest.fn() }));

const [cluster, other] = [generateKeyPair('ES256'), generateKeyPair('ES256')];
const GOOD = { audience: 'cdk8s-fn/waker/fn', namespace: 'shop', expiry: '1h', keys: cluster, kid: 'one' };

async function podOf(change: Partial<typeof GOOD>, tokens = new Tokens('shop')) {
  const { audience, namespace, expiry, keys, kid } = { ...GOOD, ...change };
  jest.mocked(callKube).mockResolvedValue({ keys: [{ ...(await exportJWK((await cluster).publicKey)), kid: 'one' }] });
  await tokens.fetchKeys();
  const token = await new SignJWT({ 'kubernetes.io': { namespace, pod: { name: 'fn-abc' } } })
    .setProtectedHeader({ alg: 'ES256', kid })
    .setAudience([audience])
    .setExpirationTime(expiry)
    .sign((await keys).privateKey);
  return tokens.podOf(token, 'fn');
}

test("a function's token names its pod", async () => {
  expect(await podOf({})).toBe('fn-abc');
});

test.each([
  ['another function', { audience: 'cdk8s-fn/waker/other' }],
  ['the Kubernetes API', { audience: 'https://kubernetes.default.svc' }],
  ['another namespace', { namespace: 'elsewhere' }],
  ['an hour ago', { expiry: '-1h' }],
  ['another cluster', { keys: other }],
])('a token for %s names none', async (_, change) => {
  expect(await podOf(change)).toBeUndefined();
});

test('unknown keys do not flood the API server', async () => {
  jest.mocked(callKube).mockClear();
  const tokens = new Tokens('shop');
  for (const kid of ['a', 'b', 'c']) expect(await podOf({ kid }, tokens)).toBeUndefined();
  expect(callKube).toHaveBeenCalledTimes(1);
});
