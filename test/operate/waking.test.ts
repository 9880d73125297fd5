import { isWaking } from '../../src/operate/status/waking';

const deployment = (reason: string): any => ({
  metadata: {},
  status: { conditions: [{ type: 'Progressing', status: 'True', reason }] },
});
const pod = (seconds: number, { restartCount = 0, ready = 'False' } = {}): any => ({
  metadata: { creationTimestamp: new Date(Date.now() - seconds * 1000).toISOString() },
  status: { conditions: [{ type: 'Ready', status: ready }], containerStatuses: [{ restartCount }] },
});

test.each([
  ['a pod that has just been made', true, [pod(2)]],
  ['one more beside an old pod that serves', true, [pod(900, { ready: 'True' }), pod(2)]],
  ['a pod that is slow', false, [pod(60)]],
  ['a pod that has crashed', false, [pod(5, { restartCount: 1 })]],
  ['a pod that could not be made', false, []],
])('%s counts as waking: %s', (_, expected, pods) => {
  expect(isWaking(deployment('NewReplicaSetAvailable'), pods)).toBe(expected);
});

test('a rollout is no wake', () => {
  expect(isWaking(deployment('ReplicaSetUpdated'), [pod(2)])).toBe(false);
});
