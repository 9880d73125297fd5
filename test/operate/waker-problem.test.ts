import type { LiveObject } from '../../src/kube/objects/object';
import { wakerProblemOf } from '../../src/operate/status/waker-problem';

const pod = (ordinal: number, day: number, isReady: boolean, deletionTimestamp?: string) =>
  ({
    kind: 'Pod',
    metadata: {
      name: `app-waker-${ordinal}`,
      namespace: 'shop',
      creationTimestamp: `2025-01-0${day}`,
      deletionTimestamp,
    },
    status: { phase: 'Running', conditions: [{ type: 'Ready', status: isReady ? 'True' : 'False' }] },
  }) as unknown as LiveObject;

test.each([
  ['one of two pods is starting', [pod(700, 1, true), pod(701, 2, false)], /^none$/],
  ['the old version is stopping', [pod(700, 1, false, 'now'), pod(90, 2, true)], /^none$/],
  ['the new version does not start', [pod(700, 1, true), pod(90, 2, false)], /new version .* has no ready pod/],
  ['it has no pod', [], /nothing wakes or scales it.$/],
  ['its pod does not stop', [pod(700, 1, false, 'now')], /kubectl delete pod app-waker-700 -n shop --force/],
])("a waker's problem when %s", (_, pods, problem) => {
  expect(wakerProblemOf('app-waker', pods) ?? 'none').toMatch(problem);
});
