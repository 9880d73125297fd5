import { Field } from '../input/field';
import { FunctionModel } from '../model';
import { readProbePath } from '../settings/image';
import { readSeconds } from '../settings/quantities';
import { autoscale, onDemand, readCallsPerPod, readRange } from '../settings/scaling';

const DEFAULT_MAX = 20;
const DEFAULT_IDLE_SECONDS = 900;
const DEFAULT_CPU_REQUEST = 100;
const DEFAULT_STARTUP_SECONDS = 120;

export function readScaling(fn: FunctionModel, labels: Field): void {
  const label = (name: string): Field => labels.get(`com.openfaas.scale.${name}`);
  const sleeps = label('zero').flag() === true;
  if (sleeps || label('type').peek() === 'capacity') return readOnDemand(fn, label, sleeps);

  let cpuPercent: number | undefined;
  if (label('type').text() === 'cpu') {
    const target = label('target').positive();
    const { request, limit } = fn.resources?.cpu ?? {};
    cpuPercent = target && Math.min(100_000, Math.ceil((100 * target) / (request ?? limit ?? DEFAULT_CPU_REQUEST)));
    if (target) {
      label('target').guess('The target was read as millicores, and turned into a share of the request.', 'scaling');
    }
  } else {
    label('type').drop('was left out: the HPA follows CPU. For calls, use Scaling.onDemand().', 'scaling');
  }

  if (label('min').isSet || label('max').isSet || cpuPercent !== undefined) {
    const range = readRange(label('min'), label('max'), { max: DEFAULT_MAX });
    // A factor of 0 turns the scaling of the Community Edition off.
    const isOff = label('factor').peek() === '0' && !label('factor').differsFrom('0');
    fn.scaling = autoscale(label('min'), { ...range, cpuPercent, ...(isOff && { max: range.min || 1 }) });
    if (fn.scaling.kind === 'autoscaled' && !label('type').isSet) {
      label('max').or(label('min')).guess('OpenFaaS scaled on calls a second. The HPA follows CPU.', 'scaling');
    }
  }
}

/** For a function that scales to zero, or on its calls in flight. */
function readOnDemand(fn: FunctionModel, label: (name: string) => Field, sleeps: boolean): void {
  const { min, max } = readRange(label('min'), label('max'), { min: 1, max: DEFAULT_MAX });
  const countsCalls = label('type').text() === 'capacity';
  if (!countsCalls) {
    label('type').drop('was left out: a function that scales to zero gets its pods by its calls.', 'scaling');
  }
  if (sleeps && min! > 1) {
    label('min').drop('was left out: the function wakes with one pod, and its calls add more.', 'scaling');
  }
  fn.scaling = onDemand({
    min: sleeps ? 0 : min || 1,
    max,
    callsPerPod: countsCalls ? readCallsPerPod(fn, label('target')) : undefined,
    idleSeconds: sleeps ? (readSeconds(label('zero-duration')) ?? DEFAULT_IDLE_SECONDS) : undefined,
  });
}

/** The two kinds of check have a path each, and share their timing. */
export function readHealth(fn: FunctionModel, annotations: Field): void {
  const setting = (kind: string, name: string): Field => annotations.get(`com.openfaas.${kind}.http.${name}`);
  const shared = (name: string): Field => {
    const chosen = setting('ready', name).or(setting('health', name));
    setting('health', name).differsFrom(chosen.peek() ?? '');
    return chosen;
  };
  // The watchdog answered these itself, and the runtime has its own.
  const pathOf = (kind: string): string | undefined => {
    const path = readProbePath(setting(kind, 'path'));
    return fn.code.kind !== 'image' && path?.startsWith('/_/') ? undefined : path;
  };
  const delay = readSeconds(shared('initialDelaySeconds').or(shared('initialDelay')));
  const livenessPath = pathOf('health');
  if (fn.code.kind === 'image' && livenessPath !== undefined) fn.code = { ...fn.code, healthPath: livenessPath };
  Object.assign(fn.probes, {
    livenessPath: fn.code.kind === 'image' ? undefined : livenessPath,
    readinessPath: pathOf('ready'),
    periodSeconds: readSeconds(shared('periodSeconds')),
    timeoutSeconds: readSeconds(shared('timeoutSeconds')),
    failureThreshold: shared('failureThreshold').positive(1000),
    // A pod is checked from the start, and not restarted until this has passed.
    startupSeconds: delay && delay + DEFAULT_STARTUP_SECONDS,
  });
}
