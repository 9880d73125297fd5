import { setTimeout as sleep } from 'node:timers/promises';
import { ApiObject, Chart, Yaml } from 'cdk8s';
import { EnvValue, Secret } from 'cdk8s-plus-27';
import { useNamespace } from './cluster';
import { Code, Runtime, Scaling } from '../../src';
import { Define, fn, job, synth } from '../support/synth';

// Needs a cluster that enforces NetworkPolicy. No client here tries twice.

const { namespace, kubectl, cli } = useNamespace('new-pods');
/** Added to the enforcer's own, which a slow start often hides. It counts from a time in whole seconds. */
const LAG_MS = 3500;
const BUSYBOX = process.env.E2E_BUSYBOX_IMAGE ?? 'busybox:1.37';
const PYTHON = Runtime.PYTHON_3_13;

const NODE_CLIENT = `
  const answer = fetch(process.env.URL ?? 'http://database:5432').then((got) => got.text(), ({ cause }) => cause.code);
  exports.handler = async () => (console.log(await answer), answer);`;
const PYTHON_CLIENT = `
import urllib.request
try:
    answer = urllib.request.urlopen("http://database:5432").read().decode()
except OSError as error:
    answer = str(error)

def handler(event, context):
    print(answer)
    return answer`;
const WGET = 'wget -qO- http://database:5432';

/** A workload of the user's own, which admits its namespace, and names some of its clients. */
function database(chart: Chart, clients: Record<string, string>): void {
  const labels = { app: 'database' };
  const add = (apiVersion: string, kind: string, spec: object) =>
    new ApiObject(chart, kind, { apiVersion, kind, metadata: { name: 'database' }, spec });
  const container = {
    name: 'server',
    image: BUSYBOX,
    command: ['sh', '-c', 'printf admitted >/tmp/index.html && exec httpd -f -p 5432 -h /tmp'],
    readinessProbe: { tcpSocket: { port: 5432 }, periodSeconds: 1 },
    securityContext: {
      runAsNonRoot: true,
      runAsUser: 1000,
      allowPrivilegeEscalation: false,
      capabilities: { drop: ['ALL'] },
      seccompProfile: { type: 'RuntimeDefault' },
    },
  };
  add('apps/v1', 'Deployment', {
    selector: { matchLabels: labels },
    template: { metadata: { labels }, spec: { containers: [container], terminationGracePeriodSeconds: 0 } },
  });
  add('v1', 'Service', { selector: labels, ports: [{ port: 5432 }] });
  add('networking.k8s.io/v1', 'NetworkPolicy', {
    podSelector: { matchLabels: labels },
    ingress: [{ from: [{ podSelector: { matchLabels: clients } }, { podSelector: {} }] }],
  });
}

const app = (hasClients: boolean) => (chart: Chart) => {
  const labels = { uses: 'database' };
  const scaling = Scaling.fixed(1);
  database(chart, labels);
  const api = fn(chart, 'api', { scaling, code: Code.fromInline('exports.handler = () => "admitted";') });
  if (!hasClients) return;
  const node = { labels, code: Code.fromInline(NODE_CLIENT) };
  const python = { labels, code: Code.fromInline(PYTHON_CLIENT), runtime: PYTHON };
  fn(chart, 'node-function', { ...node, scaling });
  fn(chart, 'python-function', { ...python, scaling });
  const secret = Secret.fromSecretName(chart, 'url', 'url');
  const jobs = {
    // Only the Secret says what it uses.
    'node-job': { code: node.code, env: { URL: EnvValue.fromSecretValue({ secret, key: 'url' }) } },
    'python-job': python,
    'shell-job': { labels, code: Code.fromInline(WGET), runtime: Runtime.shell({ image: BUSYBOX }) },
    'image-job': { labels, code: Code.fromImage(BUSYBOX, { command: WGET.split(' ') }), runtime: undefined },
    'smoke-test': { code: node.code, env: { URL: api.url } },
  };
  for (const [name, props] of Object.entries(jobs)) job(chart, name, { ...props, retries: 0 });
};

/** As a slow plugin would, the policies admit a pod only once `hearOfPods` has come to it. Synth does not know that. */
async function applySlowly(define: Define): Promise<void> {
  const { objects } = synth(define, { namespace });
  for (const { spec } of objects.filter(({ kind }) => kind === 'NetworkPolicy')) {
    for (const { podSelector } of spec.ingress.flatMap(({ from = [] }: any) => from)) {
      podSelector.matchLabels = { ...podSelector.matchLabels, heard: 'yes' };
    }
  }
  const input = Yaml.stringify(...objects);
  expect(await cli(['apply', '--yes', '--release', 'app', '-f', '-'], { input })).toMatchObject({ status: 0 });
}

async function hearOfPods(stopping: AbortSignal): Promise<void> {
  for (; !stopping.aborted; await sleep(500)) {
    const { items } = JSON.parse(await kubectl('get', 'pods', '-l', '!heard', '-o', 'json'));
    const isDue = ({ state }: any) => Date.now() - Date.parse(state.running?.startedAt) > LAG_MS;
    const names = items
      .filter(({ status }: any) => (status.initContainerStatuses ?? status.containerStatuses)?.some(isDue))
      .map(({ metadata }: any) => metadata.name);
    if (names.length > 0) await kubectl('label', 'pods', ...names, 'heard=yes');
  }
}

const CLIENTS = ['node-function', 'python-function', 'node-job', 'python-job', 'shell-job', 'image-job', 'smoke-test'];

test('the first connection of a new pod is admitted, whatever code the pod runs', async () => {
  await kubectl('create', 'secret', 'generic', 'url', `--from-literal=url=http://database.${namespace}.svc:5432`);
  await applySlowly(app(false));
  const stop = new AbortController();
  const hearing = hearOfPods(stop.signal);
  try {
    await applySlowly(app(true));
    const answers: Record<string, string> = {};
    const ask = async (name: string) => {
      const { stdout, stderr } = await cli(['invoke', name]);
      answers[name] = stdout.includes('admitted') ? 'admitted' : stdout + stderr;
    };
    // Not all at once, which would starve the enforcer.
    await Promise.all(CLIENTS.slice(0, 4).map(ask));
    await Promise.all(CLIENTS.slice(4).map(ask));
    expect(answers).toEqual(Object.fromEntries(CLIENTS.map((name) => [name, 'admitted'])));
  } finally {
    stop.abort();
    await hearing;
  }
}, 300_000);
