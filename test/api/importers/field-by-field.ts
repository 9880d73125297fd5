// Compares an input with its manifests, using none of the importers' code.
import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { isMap, isScalar, isSeq, LineCounter, parseAllDocuments } from 'yaml';
import { RULES, View } from './rules';
import { Imported } from '../../importers/support';
import { connectorsOf } from '../../support/connectors';
import { envOf } from '../../support/synth';

interface Leaf {
  /** Its keys joined by "/", after the document's kind. Items of a list add nothing. */
  readonly path: string;
  readonly value: string;
  /** Its own line, and those of the keys and items that it is below. */
  readonly lines: readonly number[];
  /** The maps that it is in, outermost first. */
  readonly parents: readonly any[];
}

/** The fields of a folder that no rule finds in the manifests, and no report is about. */
export function unaccountedFor(folder: string, objects: any[], imported: Imported): string[] {
  const files = readdirSync(folder).map((file) => ({
    file,
    leaves: leavesOf(readFileSync(join(folder, file), 'utf8')),
  }));
  const documents = [...new Set(files.flatMap(({ leaves }) => leaves.map(({ parents }) => parents[0])))];
  const variablesIn = (path: string) =>
    files.find(({ file }) => file === basename(path))!.leaves[0].parents[0].environment;

  return files.flatMap(({ file, leaves }) =>
    leaves.flatMap(({ path, value, lines, parents }) => {
      const rule = RULES.find(([pattern]) => pattern.test(path));
      const key = rule?.[0].exec(path)!.at(-1) ?? '';
      const views = () => functionsFor(parents, documents).map((name) => viewOf(name, objects));
      const context = { value, key, parents, objects, imported, variablesIn };
      if (
        rule &&
        (rule[1] === 'no setting' ||
          (views().length > 0 && views().every((view) => (rule[1] as any)({ ...view, ...context }))))
      ) {
        return [];
      }

      // A field with a rule must be reported itself. Any other may be left out with what it is part of.
      const reportable = rule ? lines.slice(-1) : lines.slice(1);
      const isReported = imported.reports.some(
        (report) =>
          basename(report.file) === file &&
          reportable.includes(report.line) &&
          (report.kind !== 'guess' || report.line === lines.at(-1)),
      );
      return isReported ? [] : [`${file}:${lines.at(-1)} ${path}: ${value.slice(0, 40)}`];
    }),
  );
}

function leavesOf(text: string): Leaf[] {
  const lineCounter = new LineCounter();
  const lineOf = (node: any) => lineCounter.linePos(node.range[0]).line;
  const walk = (node: unknown, path: string, lines: number[], parents: any[]): Leaf[] => {
    if (isSeq(node)) return node.items.flatMap((item) => walk(item, path, [...lines, lineOf(item)], parents));
    if (isMap(node)) {
      const inner = [...parents, node.toJSON()];
      return node.items.flatMap(({ key, value }) => walk(value, `${path}/${key}`, [...lines, lineOf(key)], inner));
    }
    const value = isScalar(node) ? String(node.value) : '';
    return ['', 'null'].includes(value) ? [] : [{ path, value, lines, parents }];
  };
  return parseAllDocuments(text, { schema: 'failsafe', lineCounter }).flatMap((document) =>
    walk(document.contents, String(document.get('kind') ?? ''), [], []),
  );
}

/** The names of the functions that a field is about. */
function functionsFor(parents: readonly any[], documents: readonly any[]): string[] {
  const [{ kind, metadata, spec, name, functions }, , inner, service] = parents;
  const all = documents.filter((document) => document.kind === 'Function');
  if (functions?.oscar) return [service.name];
  if (functions) {
    return Object.keys(functions).filter((key) => JSON.stringify(functions[key]) === JSON.stringify(inner));
  }
  if (kind === undefined) return [name];
  if (kind === 'Function') return [metadata.name];
  if (kind === 'Environment') {
    return all.filter((fn) => fn.spec.environment.name === metadata.name).map((fn) => fn.metadata.name);
  }
  return [spec?.functionref?.name ?? spec?.['function-name']];
}

function viewOf(name: string, objects: any[]): View {
  const named = (...kinds: string[]) =>
    objects.find(({ kind, metadata }) => kinds.includes(kind) && metadata.name === name);
  const job = objects.find(({ spec }) => spec?.jobTemplate?.spec.template.metadata.labels['cdk8s-fn/job'] === name);
  const workload = named('Deployment') ?? job?.spec.jobTemplate ?? named('Service');
  const template = workload?.spec.template;
  const containers = [...(template?.spec.containers ?? []), ...(template?.spec.initContainers ?? [])];
  const container = containers.find((one) => one.name === 'function') ?? containers[0] ?? {};
  const env = envOf(container);
  const sidecar = containers.find((one) => one.name === 'cdk8s-fn');
  const connectors = connectorsOf(objects);
  const queues = objects.flatMap(
    ({ spec }) => JSON.parse(envOf(spec?.template?.spec.containers[0] ?? {}).CDK8S_FN_DISPATCHER ?? '{}').queues ?? [],
  );
  const hpa = named('HorizontalPodAutoscaler')?.spec;
  const waker = objects.find(({ kind, metadata }) => kind === 'ConfigMap' && metadata.labels['cdk8s-fn/waker']);
  const woken = JSON.parse(waker?.data[name] ?? '{}');
  return {
    name,
    workload,
    template,
    container,
    env,
    config: JSON.parse(envOf(sidecar ?? container).CDK8S_FN_CONFIG ?? '{}'),
    min: woken.min ?? hpa?.minReplicas ?? workload?.spec.replicas,
    max: woken.max ?? hpa?.maxReplicas ?? workload?.spec.replicas,
    idleSeconds: woken.idleMs / 1000,
    cpuPercent: hpa?.metrics[0].resource?.target.averageUtilization,
    channels: objects
      .map(({ metadata }) => JSON.parse(metadata.annotations?.['cdk8s-fn/topology'] ?? '{}'))
      .filter(({ from, target }) => from?.kind === 'Channel' && target.name === name)
      .map(({ from }) => from.name),
    inputs: queues
      .filter(
        (queue) =>
          queue.name in connectors &&
          (queue.target.url?.match(`^http://${name}\\b`) || (job && queue.target.cronJob === job.metadata.name)),
      )
      .map((queue) => ({ ...connectors[queue.name].settings, delivery: queue.delivery })),
    callers: (kind) =>
      objects.filter(
        (object) => object.kind === kind && new RegExp(`["/]${name}["./]`).test(JSON.stringify(object.spec)),
      ),
  };
}
