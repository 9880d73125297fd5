// Where each field of an input must be found in the manifests.
import { Imported, mountsOf } from '../../importers/support';
import { envOf } from '../../support/synth';

/** What was synthesized for one function. */
export interface View {
  readonly name: string;
  readonly workload: any;
  readonly template: any;
  readonly container: any;
  readonly env: Record<string, string>;
  readonly config: any;
  readonly min?: number;
  readonly max?: number;
  readonly idleSeconds: number;
  readonly cpuPercent?: number;
  /** The objects of a kind that lead to it. */
  readonly callers: (kind: string) => any[];
  /** The settings of the connectors that lead to it, each with its trigger's `delivery`. */
  readonly inputs: any[];
  /** The names of the channels that lead to it. */
  readonly channels: string[];
}

interface Context extends View {
  readonly value: string;
  /** The last group of the rule's pattern. */
  readonly key: string;
  readonly parents: readonly any[];
  readonly imported: Imported;
  readonly variablesIn: (file: string) => Record<string, string>;
}

type Check = (context: Context) => boolean;
type Rule = [path: RegExp, check: Check | 'no setting'];

const equals =
  (actual: (context: Context) => unknown): Check =>
  (context) =>
    String(actual(context)) === context.value;
const usually =
  (...values: string[]): Check =>
  ({ value }) =>
    values.includes(value);
const amount = (quantity = '') => (quantity.endsWith('m') ? parseInt(quantity) / 1000 : Number(quantity) || quantity);
const hasResource =
  (side: string): Check =>
  ({ container, key, value }) =>
    amount(container.resources[side][key]) === amount(value);
const hasMount = ({ template }: Context, path: string, name: string) =>
  JSON.stringify(mountsOf(template.spec)[path] ?? '').includes(`"${name}"`);
const isPooled = ({ parents }: Context) => parents.at(-1).ExecutorType === 'poolmgr';
const hasFile: Check = ({ imported, value }) => imported.sources.some((file) => imported.text(file) === value);

const variable = equals(({ env, key }) => env[key]);
const image = equals(({ container }) => container.image);
const port = equals(({ config, container }) => config.child?.port ?? container.ports[0].containerPort);
const namespace = equals(({ workload }) => workload.metadata.namespace);
const timeout = equals(
  ({ config, template }) => (config.timeoutMs ?? (template.spec.terminationGracePeriodSeconds - 10) * 1000) / 1000,
);
const min = equals((view) => view.min);
const max = equals((view) => view.max);
const exists: Check = ({ workload }) => workload !== undefined;

/** These override the stack's own variables. */
const fromFiles = ({ parents, variablesIn }: Context) =>
  Object.assign({}, ...(parents[2].environment_file ?? []).map(variablesIn));

const OPENFAAS: Rule[] = [
  [/^\/(version|provider\/.*|configuration\/templates\/.*)$/, 'no setting'],
  // Checked through each function that names the file.
  [/^\/environment\//, 'no setting'],
  [
    /^\/functions\/[^/]+\/(lang|handler|skip_build|build_args\/.*)$/,
    ({ container }) => container.livenessProbe.httpGet.path === '/_/health',
  ],
  [
    /^\/functions\/[^/]+\/image$/,
    ({ container, value }) => container.image === value.replace(/\$\{\w+:-([^}]*)\}/g, '$1'),
  ],
  [/^\/functions\/[^/]+\/environment\/(.*)$/, (c) => c.key in fromFiles(c) || variable(c)],
  [/^\/functions\/[^/]+\/(fprocess)$/, variable],
  [
    /^\/functions\/[^/]+\/environment_file$/,
    (c) => Object.entries(fromFiles(c)).every(([key, value]) => c.env[key] === value),
  ],
  [
    /^\/functions\/[^/]+\/secrets$/,
    (c) => ['', `/${c.value}`].some((file) => hasMount(c, `/var/openfaas/secrets${file}`, c.value)),
  ],
  [/\/com.openfaas.scale.min$/, (c) => min(c) || (c.value === '1' && c.min === 0)],
  [/\/com.openfaas.scale.max$/, max],
  [/\/com.openfaas.scale.zero$/, (c) => (c.value === 'true') === (c.min === 0)],
  [/^\/functions\/[^/]+\/labels\/(.*)/, equals(({ template, key }) => template.metadata.labels[key])],
  [/^\/functions\/[^/]+\/annotations\/schedule$/, equals(({ callers }) => callers('CronJob')[0]?.spec.schedule)],
  [
    /^\/functions\/[^/]+\/annotations\/topic$/,
    ({ callers, channels, value }) =>
      value === 'cron-function' ? callers('CronJob').length === 1 : channels[0] === value,
  ],
  [/^\/functions\/[^/]+\/annotations\/(.*)/, equals(({ template, key }) => template.metadata.annotations?.[key])],
];

const route = ({ config, parents }: Context) =>
  config.routes?.find(({ trigger }: any) => [parents[0].metadata.name, `${config.name}-http`].includes(trigger));
/** A Fission trigger that asks for no Ingress gets no route. A report has the one to add. */
const isProposed = ({ parents, imported, callers }: Context, text: string) =>
  parents[0].kind === 'HTTPTrigger' &&
  parents[0].spec.createingress !== 'true' &&
  callers('Ingress').length === 0 &&
  imported.notes.some((note) => note.includes('add a trigger with Source.http') && note.includes(text));
const hasPath: Check = (c) => {
  const path = c.value.replace(/:[^}]+|\/$/g, '');
  return (
    isProposed(c, `path: '${path}'`) ||
    (route(c)?.path ?? c.callers('Ingress')[0].spec.rules[0].http.paths[0].path) === path
  );
};
const kafka = ({ inputs }: Context) => inputs[0];

const FISSION: Rule[] = [
  [/^(DeploymentConfig|ArchiveUploadSpec|Package)\//, 'no setting'],
  [/^Environment\/(metadata|spec\/(version|keeparchive|builder))/, 'no setting'],
  [/^Environment\/spec\/poolsize$/, usually('1', '3')],
  [/^Environment\/spec\/runtime\/image$/, ({ config, value }) => value.includes('node') && config.style === 'fission'],
  [/^Function\/spec\/(environment\/|package\/packageref\/|InvokeStrategy\/StrategyType)/, 'no setting'],
  [
    /^Function\/spec\/package\/functionName$/,
    ({ config, imported, name, value }) =>
      config.style === undefined || imported.files.has(`functions/${name}/${value}.js`),
  ],
  [
    /\/ExecutorType$/,
    ({ value, min: least, max: most }) => (value === 'poolmgr' ? least === 0 && most === 10 : least !== undefined),
  ],
  [/\/MinScale$/, (c) => isPooled(c) || min(c)],
  [/\/MaxScale$/, (c) => isPooled(c) || max(c)],
  [/\/TargetCPUPercent$/, (c) => c.value === '0' || c.min === c.max || c.max === 1 || String(c.cpuPercent) === c.value],
  [/\/SpecializationTimeout$/, equals(({ container }) => container.startupProbe.failureThreshold)],
  [/^Function\/spec\/(functionTimeout|timeout)$/, timeout],
  [/^Function\/spec\/concurrency$/, (c) => c.value === '500' || max(c)],
  [/^Function\/spec\/requestsPerPod$/, usually('1')],
  [/^Function\/spec\/idletimeout$/, (c) => (c.min === 0 ? String(c.idleSeconds) : '120') === c.value],
  [
    /^Function\/spec\/configmaps\//,
    (c) => hasMount(c, `/configs/${c.parents.at(-1).namespace}/${c.parents.at(-1).name}`, c.parents.at(-1).name),
  ],
  [/\/podspec\/containers\/(ports\/)?name$/, 'no setting'],
  [/\/podspec\/containers\/image$/, image],
  [/\/podspec\/containers\/ports\/containerPort$/, port],
  [/Trigger\/(metadata\/name|spec\/functionref\/type)$/, 'no setting'],
  [
    /Trigger\/spec\/(functionref\/name|function-name)$/,
    (c) => [...['Ingress', 'HTTPRoute'].flatMap(c.callers), ...c.inputs].length > 0 || isProposed(c, 'path'),
  ],
  [/^HTTPTrigger\/spec\/(createingress|ingressconfig\/.*)$/, ({ parents }) => parents[1].createingress === 'false'],
  [/^HTTPTrigger\/spec\/keepPrefix$/, usually('true')],
  [/^HTTPTrigger\/spec\/(relativeurl|prefix)$/, hasPath],
  [
    /^HTTPTrigger\/spec\/methods$/,
    (c) =>
      isProposed(c, `'${c.value}'`) ||
      (route(c)?.methods.includes(c.value) ??
        c.imported.notes.some((note) => note.includes(`limit an image to ${c.value}`))),
  ],
  [/^MessageQueueTrigger\/spec\/(mqtkind|messageQueueType)$/, (c) => kafka(c) !== undefined],
  [/^MessageQueueTrigger\/spec\/(metadata\/)?topic$/, equals((c) => kafka(c).topics)],
  [/^MessageQueueTrigger\/spec\/metadata\/(bootstrapServers|consumerGroup)$/, equals((c) => kafka(c)[c.key])],
  [/^MessageQueueTrigger\/spec\/maxRetries$/, equals((c) => kafka(c).delivery.retries)],
  [
    /^MessageQueueTrigger\/spec\/(contentType|pollingInterval|cooldownPeriod|m..ReplicaCount)$/,
    (c) =>
      c.value ===
      {
        contentType: 'application/json',
        pollingInterval: '30',
        cooldownPeriod: '300',
        minReplicaCount: '0',
        maxReplicaCount: '100',
      }[c.key],
  ],
];

const ingress = ({ callers }: Context) => callers('Ingress')[0].spec;

const KUBELESS: Rule[] = [
  [/^Function\/spec\/(checksum|function-content-type)$/, 'no setting'],
  [/^Function\/spec\/(function|deps)$/, hasFile],
  [
    /^Function\/spec\/handler$/,
    ({ imported, name, config, value }) =>
      imported.sources.some((file) => file.startsWith(`functions/${name}/${value.split('.')[0]}.`)) &&
      (config.style === undefined || config.handler === value.split('.')[1]),
  ],
  [/^Function\/spec\/runtime$/, ({ container, value }) => container.image.startsWith(value.slice(0, 4))],
  [/^HTTPTrigger\/spec\/host-name$/, equals((c) => ingress(c).rules[0].host)],
  [/^HTTPTrigger\/spec\/path$/, equals((c) => ingress(c).rules[0].http.paths[0].path.slice(1))],
  [/^HTTPTrigger\/spec\/gateway$/, equals((c) => ingress(c).ingressClassName)],
  [
    /^HTTPTrigger\/spec\/cors-enable$/,
    (c) => route(c)?.cors !== undefined || c.imported.notes.some((note) => note.includes('CORS was left out')),
  ],
];

/** What a job's connector reads, or where its last container uploads to. */
function folderOf({ key, inputs, template }: Context) {
  if (key === 'in') return inputs[0];
  const { bucket, output } = JSON.parse(envOf(template.spec.containers[0]).CDK8S_FN_TRANSFER);
  return { bucket, ...output };
}

const OSCAR: Rule[] = [
  [/^\/functions\/oscar\/[^/]+\/name$/, exists],
  [/^\/functions\/oscar\/[^/]+\/image$/, image],
  [/^\/functions\/oscar\/[^/]+\/(cpu|memory)$/, hasResource('limits')],
  [/^\/functions\/oscar\/[^/]+\/environment\/variables\/(.*)$/i, variable],
  [/\/(in|out)put\/storage_provider$/, (c) => folderOf(c).bucket.endpoint.includes(c.value)],
  [/\/(in|out)put\/path$/, (c) => `${c.value}/` === `${folderOf(c).bucket.name}/${folderOf(c).prefix}`],
  [/\/expose\/min_scale$/, min],
  [/\/expose\/max_scale$/, max],
  [/\/expose\/api_port$/, port],
  [/\/expose\/cpu_threshold$/, equals(({ cpuPercent }) => cpuPercent)],
  [/\/expose\/default_command$/, equals(({ container }) => container.command === undefined)],
  [/\/volume\/mount_path$/, (c) => hasMount(c, c.value, c.name)],
  [
    /\/volume\/size$/,
    equals(
      ({ objects }: any) =>
        objects.find(({ kind }: any) => kind === 'PersistentVolumeClaim').spec.resources.requests.storage,
    ),
  ],
];

const FUNC: Rule[] = [
  [/^\/(specVersion|created|invoke|registry|builder|builderMap\/.*|build\/builder)$/, 'no setting'],
  [
    /^\/runtime$/,
    ({ config, container, value }) => config.style === 'knative-func' && container.image.startsWith(value),
  ],
  [/^\/name$/, ({ workload }) => workload.apiVersion === 'serving.knative.dev/v1'],
  [/^\/(deploy\/)?namespace$/, namespace],
  [/^\/(image|imageDigest)$/, ({ container, value }) => container.image.split('@').includes(value)],
  [/^\/deploy\/healthEndpoints\/(.*)/, equals(({ container, key }) => container[`${key}Probe`].httpGet.path)],
  [
    /^\/envs\//,
    ({ container, parents }) => {
      const { name, key } = container.env.find((entry: any) => entry.name === parents[1].name).valueFrom.secretKeyRef;
      return parents[1].value === `{{ secret:${name}:${key} }}`;
    },
  ],
];

const COMMON: Rule[] = [
  [/^\w+\/(apiVersion|kind)$/, 'no setting'],
  [/^Function\/metadata\/name$/, exists],
  [/^(Function|\w+Trigger)\/metadata\/namespace$/, namespace],
  [/\/requests\/(cpu|memory)$/, hasResource('requests')],
  [/\/limits\/(cpu|memory)$/, hasResource('limits')],
];

/** The first that matches a field counts. */
export const RULES = [...COMMON, ...OSCAR, ...OPENFAAS, ...FISSION, ...KUBELESS, ...FUNC];
