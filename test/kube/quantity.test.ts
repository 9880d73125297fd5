import { bytesOf } from '../../src/kube/objects/quantity';

test.each([
  ['64Mi', 64 * 2 ** 20],
  ['1.5Gi', 1.5 * 2 ** 30],
  ['2k', 2000],
  ['1G', 1e9],
  ['1E', 1e18],
  ['1e9', 1e9],
  ['1500m', 1.5],
  [12, 12],
])('%s is %d bytes', (quantity, bytes) => {
  expect(bytesOf(quantity)).toBe(bytes);
});
