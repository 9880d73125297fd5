import { readCode } from './code';
import { Specs } from './specs';
import { Field } from '../input/field';
import { FunctionModel } from '../model';
import { Project } from '../project';
import { envText, readContainerEnv } from '../settings/env';
import { readImage, readWords } from '../settings/image';
import { addMount } from '../settings/mounts';
import { readNamespace, readObjectName } from '../settings/names';
import { readPodSpec, readPullSecret } from '../settings/pod-spec';
import { parseBytes, readResources, readSeconds } from '../settings/quantities';
import { autoscale, onDemand, readBehavior, readCallsPerPod, readMetrics, readRange } from '../settings/scaling';

const DEFAULT_IDLE_SECONDS = 120;
const DEFAULT_TIMEOUT_SECONDS = 60;
const DEFAULT_PORT = 8888;

export async function readFunction(project: Project, fn: FunctionModel, spec: Field, specs: Specs): Promise<void> {
  const strategy = spec.get('InvokeStrategy', 'ExecutionStrategy');
  spec.get('InvokeStrategy').ignore('StrategyType');
  const executor = strategy.get('ExecutorType').text()?.toLowerCase() ?? 'poolmgr';
  const pod = spec.get('podspec');
  const containers = pod.get('containers').items().slice(0, 1);

  if (executor === 'container') {
    spec.ignore('environment', 'package');
    readContainer(fn, containers[0] ?? pod);
  } else {
    const reference = spec.get('environment');
    const environment = specs.take(fn, 'Environment', reference.get('name'), readNamespace(reference.get('namespace')));
    await readCode(project, fn, spec, specs, environment);
    if (environment !== undefined) readEnvironment(fn, environment.spec, environment.name.peek());
  }
  readPodSpec(fn, pod, containers);
  readContainerEnv(fn, spec);
  readResources(fn, spec.get('resources'));
  readFiles(fn, spec.get('secrets'), 'secret', '/secrets');
  readFiles(fn, spec.get('configmaps'), 'configMap', '/configs');

  fn.timeoutSeconds = readSeconds(spec.get('functionTimeout')) ?? DEFAULT_TIMEOUT_SECONDS;
  const startup = strategy.get('SpecializationTimeout');
  if (startup.differsFrom('120')) fn.probes.startupSeconds = readSeconds(startup);
  if (fn.code.kind !== 'image') {
    fn.maxBodyBytes = parseBytes(envText(fn, 'BODY_PARSER_LIMIT').toLowerCase())?.bytes || undefined;
  }
  readScaling(fn, spec, strategy, executor);
}

function readContainer(fn: FunctionModel, container: Field): void {
  const [port] = container.get('ports').items();
  port?.ignore('name', 'protocol');
  fn.code = {
    kind: 'image',
    isFunction: true,
    image: readImage(container.get('image'), fn.origin),
    port: port?.get('containerPort').positive(65_535) ?? DEFAULT_PORT,
    command: readWords(container.get('command')),
    args: readWords(container.get('args')),
  };
  fn.hasWritableRoot = true;
  container
    .get('image')
    .or(fn.origin)
    .guess('The image runs as user 1000. Set `user` if it needs another, which cannot be root.', 'code');
}

/** An Environment's settings are the defaults of its functions. */
function readEnvironment(fn: FunctionModel, spec: Field, name: string | undefined): void {
  const runtime = spec.get('runtime');
  // How Fission loaded code into its pods.
  spec.ignore('version', 'keeparchive', 'builder');
  runtime.ignore('loadendpointport', 'loadendpointpath', 'functionendpointport');
  spec.get('poolsize').differsFrom('0', '1', '3');
  spec.get('terminationGracePeriod').differsFrom('0', '360');
  spec.get('allowedFunctionsPerContainer').differsFrom('single');
  spec.get('allowAccessToExternalNetwork').differsFrom('true');

  readPullSecret(fn, spec.get('imagepullsecret'));
  readResources(fn, spec.get('resources'));
  const pod = runtime.get('podspec');
  const containers = pod.get('containers').items();
  const own = containers.filter((container) => container.get('name').peek() === name || !container.get('image').isSet);
  readPodSpec(fn, pod, [runtime.get('container'), ...own]);
}

function readFiles(fn: FunctionModel, list: Field, kind: 'secret' | 'configMap', folder: string): void {
  for (const item of list.items()) {
    const name = readObjectName(item.get('name'));
    const namespace = readNamespace(item.get('namespace')) ?? fn.namespace ?? 'default';
    if (name === undefined) continue;
    if (namespace !== (fn.namespace ?? namespace)) {
      item.supply(
        `"${name}" is in "${namespace}", and a pod mounts only what its own namespace has. Copy it there.`,
        'mounts',
      );
    }
    addMount(fn, item, item.get('mountPath').text() ?? `${folder}/${namespace}/${name}`, { kind, name });
  }
}

function readScaling(fn: FunctionModel, spec: Field, strategy: Field, executor: string): void {
  // What the command line writes unless it is told otherwise. Any other value is read below, or gets reported.
  const [pods, calls, idle] = [spec.get('concurrency'), spec.get('requestsPerPod'), spec.get('idletimeout')];
  const [setsPods, setsCalls] = [pods.differsFrom('0', '500'), calls.differsFrom('0', '1')];
  idle.differsFrom('0', `${DEFAULT_IDLE_SECONDS}`);
  spec.get('onceOnly').differsFrom('false');
  spec.get('retainPods').differsFrom('0');
  const idleSeconds = (): number => readSeconds(idle) ?? DEFAULT_IDLE_SECONDS;

  if (executor === 'poolmgr') {
    strategy.ignore('MinScale', 'MaxScale', 'TargetCPUPercent');
    const range = setsPods ? readRange(spec.get('retainPods'), pods) : { min: spec.get('retainPods').positive() };
    const callsPerPod = setsCalls ? readCallsPerPod(fn, calls) : undefined;
    fn.scaling = onDemand({ ...range, callsPerPod, idleSeconds: range.min ? undefined : idleSeconds() });
    return;
  }
  const range = readRange(strategy.get('MinScale'), strategy.get('MaxScale'), { max: 1 });
  const cpu = strategy.get('TargetCPUPercent');
  if (!range.min) {
    if (range.max === 1 || !cpu.differsFrom('0')) cpu.ignore();
    else cpu.drop('was left out: a function that scales to zero gets its pods by its calls.', 'scaling');
    fn.scaling = onDemand({ max: range.max, idleSeconds: idleSeconds() });
    return;
  }
  const targets = readMetrics(strategy.get('hpaMetrics'));
  const cpuPercent = cpu.positive();
  fn.scaling = autoscale(strategy.get('MinScale'), {
    ...range,
    ...targets,
    cpuPercent: targets.cpuPercent ?? cpuPercent,
    ...readBehavior(strategy.get('hpaBehavior')),
  });
}
