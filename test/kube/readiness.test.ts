import type { LiveObject } from '../../src/kube/objects/object';
import { verdictOn } from '../../src/kube/readiness/rules';
import { symptomOf } from '../../src/kube/readiness/symptoms';

function live(type: string, status?: object, spec: object = {}): LiveObject {
  const [apiVersion, kind] = type.split(' ');
  return { apiVersion, kind, metadata: { name: 'one', uid: 'u', resourceVersion: '1', generation: 2 }, spec, status };
}

const seen = (status: object) => ({ observedGeneration: 2, ...status });
const condition = (type: string, status: string, more = {}) => ({ conditions: [{ type, status, ...more }] });
const rolledOut = { replicas: 1, updatedReplicas: 1, availableReplicas: 1, readyReplicas: 1 };
const KNATIVE = 'serving.knative.dev/v1 Service';

test.each<[string, LiveObject, string]>([
  ['a Deployment that has rolled out', live('apps/v1 Deployment', seen(rolledOut)), 'ready'],
  [
    'a Deployment whose status is about its last spec',
    live('apps/v1 Deployment', { ...rolledOut, observedGeneration: 1 }),
    'pending',
  ],
  ['a Deployment with an old pod left', live('apps/v1 Deployment', seen({ ...rolledOut, replicas: 2 })), 'pending'],
  ['a Deployment scaled to zero', live('apps/v1 Deployment', seen({}), { replicas: 0 }), 'ready'],
  ['a paused Deployment', live('apps/v1 Deployment', seen({}), { paused: true }), 'ready'],
  ['a StatefulSet with an old pod', live('apps/v1 StatefulSet', seen({ readyReplicas: 1 })), 'pending'],
  [
    'a StatefulSet updated up to its partition',
    live('apps/v1 StatefulSet', seen({ readyReplicas: 3, updatedReplicas: 1 }), {
      replicas: 3,
      updateStrategy: { rollingUpdate: { partition: 2 } },
    }),
    'ready',
  ],
  [
    'a DaemonSet short of a node',
    live('apps/v1 DaemonSet', seen({ desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 1 })),
    'pending',
  ],
  ['a running Job', live('batch/v1 Job', { active: 1, startTime: 'now' }), 'pending'],
  ['a complete Job', live('batch/v1 Job', condition('Complete', 'True')), 'ready'],
  ['a failed Job', live('batch/v1 Job', condition('Failed', 'True')), 'failed'],
  ['a failed Pod', live('v1 Pod', { phase: 'Failed' }), 'failed'],
  [
    'a CRD whose names are taken',
    live('apiextensions.k8s.io/v1 CustomResourceDefinition', condition('NamesAccepted', 'False')),
    'failed',
  ],
  ['a new Knative Service', live(KNATIVE), 'pending'],
  [
    'a Knative Service that was ready before the change',
    live(KNATIVE, { ...condition('Ready', 'True'), observedGeneration: 1 }),
    'pending',
  ],
  [
    'a Knative Service whose revision failed',
    live(KNATIVE, seen(condition('ConfigurationsReady', 'False', { reason: 'RevisionFailed' }))),
    'failed',
  ],
  [
    'a Trigger whose broker is coming up',
    live('eventing.knative.dev/v1 Trigger', seen(condition('Ready', 'False'))),
    'pending',
  ],
  ['an unknown kind with no status', live('example.com/v1 Widget'), 'ready'],
  ['an unknown kind that is not Ready', live('example.com/v1 Widget', condition('Ready', 'False')), 'pending'],
  ['an unknown kind that has stalled', live('example.com/v1 Widget', condition('Stalled', 'True')), 'failed'],
  ['a current generation as a string', live('argoproj.io/v1alpha1 Rollout', { observedGeneration: '2' }), 'ready'],
  ['an old generation as a string', live('argoproj.io/v1alpha1 Rollout', { observedGeneration: '1' }), 'pending'],
  ['a hash in place of a generation', live('argoproj.io/v1alpha1 Rollout', { observedGeneration: '5d8f' }), 'ready'],
])('%s', (_, object, state) => {
  expect(verdictOn(object).state).toBe(state);
});

describe('a pod', () => {
  const pod = (container: object, field = 'containerStatuses') =>
    live('v1 Pod', { phase: 'Pending', [field]: [{ name: 'main', restartCount: 0, ...container }] });
  const waiting = (reason: string) => ({ state: { waiting: { reason } } });
  const lacking = (key: string, secret: string) => ({
    state: {
      waiting: { reason: 'CreateContainerConfigError', message: `couldn't find key ${key} in Secret shop/${secret}` },
    },
  });
  const crashed = (restartCount: number) => ({
    ...waiting('CrashLoopBackOff'),
    restartCount,
    lastState: { terminated: { exitCode: 137, reason: 'OOMKilled' } },
  });

  test.each<[string, LiveObject, string | undefined, string | undefined]>([
    ['that is pulling its image', pod(waiting('ContainerCreating')), undefined, undefined],
    [
      'whose init container has finished',
      pod({ state: { terminated: { exitCode: 0 } } }, 'initContainerStatuses'),
      undefined,
      undefined,
    ],
    ['that has crashed once', pod(crashed(1)), undefined, 'notable'],
    ['whose init container keeps crashing', pod(crashed(2), 'initContainerStatuses'), undefined, 'stuck'],
    ['whose image has no valid name', pod(waiting('InvalidImageName')), undefined, 'hopeless'],
    ["whose volume's Secret is missing", pod(waiting('ContainerCreating')), 'secret "a" not found', 'unconfigured'],
    ['that lacks a key', pod(lacking('password', 'database')), undefined, 'unconfigured'],
    ["that starts before its JetStream's pods", pod(lacking('password', 'a-nats-passwords')), undefined, 'notable'],
    ["that misspells its JetStream's key", pod(lacking('passwd', 'a-nats-passwords')), undefined, 'unconfigured'],
    ['whose volume is slow to attach', pod(waiting('ContainerCreating')), 'timed out', 'notable'],
    ['that no node has room for', live('v1 Pod', condition('PodScheduled', 'False')), undefined, 'notable'],
  ])('%s', (_, subject, mountFailure, severity) => {
    expect(symptomOf(subject, mountFailure)?.severity).toBe(severity);
  });

  test('in a crash loop is described by how it last ended', () => {
    expect(symptomOf(pod(crashed(3)), undefined)).toMatchObject({
      description: expect.stringContaining('exited with code 137 (OOMKilled)'),
      log: { container: 'main', previous: true },
    });
  });
});
