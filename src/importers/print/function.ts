import { basename } from 'node:path';
import { ChartScope } from './scope';
import { array, call, code, Expression, literal, Member } from './syntax';
import { bounds, commentsOf, cpu, duration, list, options, record, size, strings } from './values';
import { Note } from '../input/field';
import { DataReference, EnvValue, FunctionModel, hasSidecar, Mount, Scaling, ScalingRate } from '../model';

type Props = Parameters<typeof options>[0];

const UNPORTED = "exports.handler = () => new Response('Not ported yet', { status: 501 });";

export function functionProps(fn: FunctionModel, scope: ChartScope, notes: readonly Note[]): Props {
  const { resources = {}, probes } = fn;
  return {
    ...codeProps(fn, scope),
    scaling: fn.scaling && printScaling(fn.scaling),
    timeout: duration(fn.timeoutSeconds),
    // OSCAR, whose scripts are the only jobs, never ran a failed one again.
    retries: fn.isJob ? 0 : undefined,
    maxConcurrency: fn.maxConcurrency,
    maxBodySize: size(fn.maxBodyBytes),
    env: printEnv(fn.env, scope, notes),
    envFrom: list(
      fn.envFrom.map((source) =>
        call(
          `EnvSource.${source.kind}`,
          reference(source, scope),
          options({ prefix: source.prefix, optional: source.optional }),
        ),
      ),
    ),
    mounts: record(fn.mounts, (mount) => printMount(mount, scope)),
    resources: options({
      cpu: bounds(resources.cpu, cpu),
      memory: bounds(resources.memory, size),
      ephemeralStorage: bounds(resources.ephemeralStorage, size),
    }),
    gpu: fn.gpu && options(fn.gpu),
    probes: options({
      readinessPath: probes.readinessPath,
      livenessPath: probes.livenessPath,
      period: duration(probes.periodSeconds),
      timeout: duration(probes.timeoutSeconds),
      failureThreshold: probes.failureThreshold,
      startupTimeout: duration(probes.startupSeconds),
    }),
    serviceAccount: fn.serviceAccount && scope.existing('account', fn.serviceAccount),
    // The old platforms left the token mounted, and a function names an account in order to use it.
    mountServiceAccountToken: fn.serviceAccount === undefined ? undefined : true,
    user: fn.user === 1000 ? undefined : fn.user,
    readOnlyRootFilesystem: fn.hasWritableRoot ? false : undefined,
    imagePullPolicy: fn.pullPolicy && code(`ImagePullPolicy.${fn.pullPolicy}`),
    imagePullSecrets: list([...fn.pullSecrets].map((name) => scope.existing('secret', name))),
    nodeSelector: strings(fn.nodeSelector),
    tolerations: list(
      fn.tolerations.map(
        ({ key, value, effect, seconds }) =>
          options({ key, value, effect: effect && code(`TaintEffect.${effect}`), evictAfter: duration(seconds) }) ??
          code('{}'),
      ),
    ),
    labels: strings(fn.labels),
    annotations: strings(fn.annotations),
    podAnnotations: strings(fn.podAnnotations),
  };
}

function codeProps(fn: FunctionModel, scope: ChartScope): Props {
  const source = fn.code;
  switch (source.kind) {
    case 'source': {
      const { folder, entry, exclude, external } = source;
      return {
        code: call('Code.fromAsset', literal(folder), options({ entry, exclude, external })),
        handler: source.handler,
        runtime: code(`Runtime.${source.runtime}`),
        handlerStyle: code(`HandlerStyle.${source.style}`),
      };
    }
    case 'image': {
      const { port, healthPath, script, args } = source;
      const command =
        script &&
        array([literal(script.shell), literal('-c'), call('readFileSync', literal(script.path), literal('utf8'))]);
      const settings = options({
        port: port === 8080 ? undefined : port,
        healthPath,
        command: command ?? source.command,
        args,
        runtimeSidecar: hasSidecar(fn) || undefined,
      });
      return { code: call('Code.fromImage', scope.text(source.image), settings) };
    }
    case 'go':
      return {
        code: call('Code.fromAsset', literal(source.folder)),
        handler: source.handler,
        runtime: code('Runtime.GO'),
      };
    case 'script':
      return {
        code: call('Code.fromAsset', literal(source.path), options({ entry: source.entry })),
        runtime: call(
          'Runtime.shell',
          options({ image: source.image, shell: source.shell === 'sh' ? undefined : source.shell }),
        ),
      };
    case 'unported': {
      const create = (): Expression => call('Code.fromInline', literal(UNPORTED));
      return {
        code: code(scope.file.declare('unported', 'placeholder', 'code', create)),
        runtime: code('Runtime.NODE_24'),
      };
    }
  }
}

function printScaling(scaling: Scaling): Expression {
  if (scaling.kind === 'fixed') return call('Scaling.fixed', literal(scaling.replicas));
  if (scaling.kind === 'knative') return call('Scaling.knative', options({ ...scaling, kind: undefined }));
  if (scaling.kind === 'on-demand') {
    const { min, max, callsPerPod, idleSeconds } = scaling;
    return call('Scaling.onDemand', options({ min, max, callsPerPod, idleTimeout: duration(idleSeconds) }));
  }
  const rate = ({ stabilizationSeconds, pods, percent, periodSeconds }: ScalingRate = {}): Expression | undefined =>
    options({ stabilizationWindow: duration(stabilizationSeconds), pods, percent, period: duration(periodSeconds) });
  const { min, max, cpuPercent, memoryPercent, metrics = [] } = scaling;
  return call(
    'Scaling.autoscaled',
    options({
      min,
      max,
      cpuPercent,
      memoryPercent,
      metrics: list(metrics.map((metric) => options({ ...metric, labels: strings(metric.labels) }))),
      scaleUp: rate(scaling.scaleUp),
      scaleDown: rate(scaling.scaleDown),
    }),
  );
}

/** The variables of each environment file become a constant, which functions share. */
function printEnv(
  env: ReadonlyMap<string, EnvValue>,
  scope: ChartScope,
  notes: readonly Note[],
): Expression | undefined {
  const byFile = new Map<string | undefined, Member[]>();
  for (const [key, value] of env) {
    const comments = commentsOf(notes.filter(({ prop }) => prop === `env.${key}`));
    const file = value.kind === 'text' && comments.length === 0 ? value.file : undefined;
    byFile.set(file, [...(byFile.get(file) ?? []), { key, value: printEnvValue(value, scope), comments }]);
  }
  const shared = [...byFile].flatMap(([file, members]) => {
    if (file === undefined) return [];
    const name = basename(file).replace(/\.\w+$/, '');
    return {
      value: code(scope.file.declare(JSON.stringify(members), name, 'env', () => ({ kind: 'object', members }))),
    };
  });
  if (shared.length === 1 && !byFile.has(undefined)) return shared[0].value;
  const members = [...shared, ...(byFile.get(undefined) ?? [])];
  return members.length > 0 ? { kind: 'object', members } : undefined;
}

function printEnvValue(value: EnvValue, scope: ChartScope): Expression {
  switch (value.kind) {
    case 'text':
      return scope.text(value.text);
    case 'expanded':
      return call('EnvValue.fromValue', literal(value.text));
    case 'field':
      return call('EnvValue.fromFieldRef', code(`EnvFieldPaths.${value.member}`));
    case 'secret':
      return call(
        'EnvValue.fromSecretValue',
        options({ secret: reference(value, scope), key: value.key }),
        options({ optional: value.optional }),
      );
    case 'configMap':
      return call(
        'EnvValue.fromConfigMap',
        reference(value, scope),
        literal(value.key),
        options({ optional: value.optional }),
      );
  }
}

function printMount(mount: Mount, scope: ChartScope): Expression {
  if (mount.kind === 'emptyDir') {
    return call('Mount.emptyDir', options({ inMemory: mount.inMemory, sizeLimit: size(mount.sizeLimit) }));
  }
  if (mount.kind === 'claim') {
    const claim =
      mount.bytes === undefined ? scope.existing('claim', mount.name) : scope.newClaim(mount.name, mount.bytes);
    return call('Mount.claim', claim, options({ readOnly: mount.readOnly, subPath: mount.subPath }));
  }
  return call(
    `Mount.${mount.kind}`,
    reference(mount, scope),
    options({ file: mount.file, keys: mount.keys, optional: mount.optional }),
  );
}

function reference({ kind, name }: DataReference, scope: ChartScope): Expression {
  return scope.existing(kind === 'secret' ? 'secret' : 'config-map', name);
}
