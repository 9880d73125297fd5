import { readCode } from './code';
import { Connector, CONNECTOR_IMAGE } from './connectors';
import { readEnvironment, readSecrets } from './environment';
import { readHealth, readScaling } from './labels';
import { connectTopics, Subscription } from './topics';
import { readTriggers } from './triggers';
import { isHost } from '../../rules/http';
import { Field } from '../input/field';
import { dropResource, groupOf, toResource } from '../input/resource';
import { noteFixedVariables } from '../input/yaml';
import { FunctionModel } from '../model';
import { Format, Project } from '../project';
import { parseEquality, readAnnotations, readLabels } from '../settings/metadata';
import { readNamespace } from '../settings/names';
import { readServiceAccount } from '../settings/pod-spec';
import { readResources } from '../settings/quantities';

const DEFINITION = /name["']?\s*:\s*["']?(open)?faas\b|openfaas\.com\/|^[ \t]+lang\s*:/;

/**
 * A stack file, or the Function resources that `faas-cli generate` writes, whose spec has the same fields. Beside
 * them may be the Deployments of connectors.
 */
export const openFaas: Format = {
  platform: 'OpenFaaS',
  signature: new RegExp(`${DEFINITION.source}|${CONNECTOR_IMAGE.source}`, 'im'),
  recognises: (document) => groupOf(document) === 'openfaas.com' || isStack(document) || Connector.recognises(document),

  async read(documents, project) {
    const before = project.functions.length;
    const connectors: Connector[] = [];
    const subscriptions: Subscription[][] = [];
    for (const document of documents) {
      if (Connector.recognises(document)) connectors.push(new Connector(document));
      else subscriptions.push(await (isStack(document) ? readStack : readResource)(document, project));
    }
    connectTopics(project, subscriptions.flat(), connectors);
    const image = project.functions.slice(before).find(({ code }) => code.kind === 'image');
    image?.origin.guess(
      'Every image runs as user 1000. Set `user` on one that needs the user it was built for.',
      'chart',
    );
    image?.origin.note(
      'dropped',
      "OpenFaaS's gateway took /function/NAME off a request's path. An image now gets the whole path.",
      'chart',
    );
  },
};

/** A Service, as in `gateway.openfaas`, a name that no public DNS has, or one that stands for a private address. */
const PRIVATE_HOST =
  /^(gateway\.)?[^.]+$|\.(svc|local|localhost|localdomain|internal|lan|home\.arpa)$|(^|[.-])(127|10|192[.-]168)([.-]\d+){2,3}\.(nip|sslip|xip)\.io$/;

export function isStack(document: Field): boolean {
  if (!document.has('functions') || document.has('service')) return false;
  const provider =
    document.has('provider') && document.get('provider').has('name') && document.get('provider', 'name').peek();
  if (/^(open)?faas$/i.test(provider || '')) return true;
  const functions = document.get('functions');
  return functions.shape === 'map' && functions.entries().some((entry) => entry.has('lang'));
}

async function readStack(stack: Field, project: Project): Promise<Subscription[]> {
  stack.ignore('version');
  // Where the command line found the platform and its templates.
  stack.get('provider').ignore('network');
  stack.get('provider', 'name').differsFrom('openfaas', 'faas');
  stack.get('configuration').ignore('templates');
  const gateway = stack.get('provider', 'gateway').template() ?? [];
  const address = gateway.every((part) => typeof part === 'string') ? gateway.join('') : '';
  const hostname = URL.canParse(address) ? new URL(address).hostname : '';
  const host = isHost(hostname) && !PRIVATE_HOST.test(hostname) ? hostname : undefined;

  const subscriptions: Subscription[] = [];
  for (const entry of stack.get('functions').entries()) {
    const namespace = readNamespace(entry.get('namespace'));
    const twin = project.twinOf(entry.key, namespace);
    if (twin !== undefined) {
      entry.ignore();
      entry.note('dropped', `${twin.origin.place.file.name} defines "${twin.name}" too, so this one was left out.`);
      continue;
    }
    const fn = project.addFunction(entry.key, entry, namespace, entry);
    subscriptions.push(...(await readFunction(project, fn, entry, host)));
    noteOtherVariables(entry);
  }
  return subscriptions;
}

async function readResource(document: Field, project: Project): Promise<Subscription[]> {
  const resource = toResource(document);
  if (resource.kind !== 'Function') {
    dropResource(resource, 'has no equivalent, and was left out.');
    return [];
  }
  resource.spec.get('name').differsFrom(resource.name.peek() ?? '');
  const fn = project.addFunctionFor(resource);
  return fn ? readFunction(project, fn, resource.spec, undefined) : [];
}

async function readFunction(
  project: Project,
  fn: FunctionModel,
  spec: Field,
  host: string | undefined,
): Promise<Subscription[]> {
  const [labels, annotations] = [spec.get('labels'), spec.get('annotations')];
  await readCode(project, fn, spec);
  readEnvironment(project, fn, spec);
  readSecrets(fn, spec.get('secrets'));
  readResources(fn, spec);
  readScaling(fn, labels);
  readHealth(fn, annotations);
  readServiceAccount(fn, annotations.get('com.openfaas.serviceaccount'));
  const subscriptions = readTriggers(project, fn, annotations, host);

  const readOnly = spec.get('readonly_root_filesystem').flag();
  fn.hasWritableRoot = readOnly === undefined ? fn.code.kind === 'image' : !readOnly;
  for (const constraint of spec.get('constraints').items()) {
    // Docker Swarm's way to say the same.
    const term = constraint
      .text()
      ?.replace(/^node\.platform\.os\b/, 'kubernetes.io/os')
      .replace(/^node\.labels\./, '');
    const equality = /^node\.(role|id|hostname)\b/.test(term ?? '') ? undefined : parseEquality(term ?? '');
    if (equality === undefined) {
      constraint.drop('has one that is no label of a node, which was left out.', 'nodeSelector');
    } else {
      fn.nodeSelector.set(...equality);
    }
  }

  // OpenFaaS's own keys are not passed on, so those that were not read above get reported.
  const isOurs = ({ key }: Field): boolean => !/^(com\.openfaas\.|topic$|schedule$)/i.test(key);
  readLabels(labels.entries().filter(isOurs), fn.labels);
  readAnnotations(annotations.entries().filter(isOurs), fn.podAnnotations);
  return subscriptions;
}

/** Only an image and a variable's value can follow the shell at synth. */
function noteOtherVariables(spec: Field): void {
  const settings = spec.entries().filter(({ key }) => !/^(image|environment|build_\w+)$/i.test(key));
  for (const field of settings.flatMap((setting) => setting.descendants())) {
    noteFixedVariables(field, field.copy().template() ?? []);
  }
}
