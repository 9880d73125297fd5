import { functionProps } from './function';
import { Marks } from './marks';
import { ChartScope, Constants } from './scope';
import { call, code, Expression, literal, print, printComment } from './syntax';
import { triggerProps } from './trigger';
import { annotated, commentsOf, options } from './values';
import { groupBy } from '../../rules/grouping';
import { Note } from '../input/field';
import { FunctionModel, functionsOf, Source, TriggerModel } from '../model';
import { Project } from '../project';
import { Names } from '../settings/names';

/** The functions of one namespace. */
export interface ChartModel {
  readonly id: string;
  readonly className: string;
  readonly namespace?: string;
  readonly functions: readonly FunctionModel[];
  readonly triggers: readonly TriggerModel[];
}

const DEPTH = 2;
const READ_BY_CONNECTORS: ReadonlyArray<Source['kind']> = ['kafka', 'kubernetes', 'rabbitmq', 'sqs'];
/** No such host can exist, so nothing is pushed until the user has named theirs. */
const PLACEHOLDER_REPOSITORY = 'registry.invalid/functions';

export function printChart(chart: ChartModel, project: Project, file: Constants, marks: Marks): string[] {
  const { functions, triggers } = chart;
  const scope = new ChartScope(file, new Names([...functions, ...triggers].map(({ name }) => name)));
  const targets = new Set(triggers.flatMap(({ target }) => functionsOf(target)));
  const names = new Map(
    functions
      .filter((fn) => targets.has(fn) || fn.podFields.size > 0)
      .map((fn) => [fn, file.identifiers.next(fn.name, 'function')]),
  );

  const printTrigger = (trigger: TriggerModel): string[] =>
    printConstruct('Trigger', trigger.name, triggerProps(trigger, scope, names), marks.on(trigger));
  // Each trigger follows the last function that it calls.
  const places = new Map(functions.map((fn, place) => [fn, place]));
  const triggersAfter = groupBy(triggers, ({ target }) =>
    Math.max(-1, ...functionsOf(target).map((fn) => places.get(fn)!)),
  );
  const paragraphs = [
    ...functions.map((fn, place) => [
      ...printFunction(fn, scope, marks.on(fn), names.get(fn)),
      ...(triggersAfter.get(place) ?? []).flatMap(printTrigger),
    ]),
    (triggersAfter.get(-1) ?? []).flatMap(printTrigger),
  ];

  const props =
    chart.namespace === undefined
      ? code('props')
      : ({
          kind: 'object',
          members: [{ key: 'namespace', value: literal(chart.namespace) }, { value: code('props') }],
        } as const);
  const head = [
    ...print(call('super', code('scope'), code('id'), props), DEPTH, '', ';'),
    ...printCluster(project, functions, triggers, marks.onCluster),
  ];
  return [
    `export class ${chart.className} extends Chart {`,
    '  constructor(scope: Construct, id: string, props?: ChartProps) {',
    ...joinParagraphs([head, scope.constants.lines, ...paragraphs]),
    '  }',
    '}',
  ];
}

export function joinParagraphs(paragraphs: ReadonlyArray<readonly string[]>): string[] {
  return paragraphs
    .filter((lines) => lines.length > 0)
    .flatMap((lines, index) => (index === 0 ? lines : ['', ...lines]));
}

function printCluster(
  project: Project,
  functions: readonly FunctionModel[],
  triggers: readonly TriggerModel[],
  notes: readonly Note[],
): string[] {
  const hasRoutes = triggers.some(({ source }) => source.kind === 'http');
  const hasServing = functions.some(({ scaling }) => scaling?.kind === 'knative');
  const hasImages = functions.some((fn) => fn.code.kind === 'go' || (fn.code.kind === 'source' && fn.code.needsImage));
  const settings = {
    ...(triggers.some(needsJetStream) && { eventing: call('Eventing.jetStream') }),
    ...(hasImages && { imageRepository: PLACEHOLDER_REPOSITORY }),
    ...(hasRoutes && project.gateway && { gateway: options({ ...project.gateway }) }),
    ...(hasServing && project.servingFeatures.size > 0 && { servingFeatures: [...project.servingFeatures] }),
  };
  if (Object.keys(settings).length === 0) return [];
  return print(call('Cluster.configure', code('this'), annotated(settings, notes)), DEPTH, '', ';');
}

function needsJetStream({ source }: TriggerModel): boolean {
  return source.kind === 'channel' ? !source.channel.inMemory : READ_BY_CONNECTORS.includes(source.kind);
}

function printFunction(
  fn: FunctionModel,
  scope: ChartScope,
  notes: readonly Note[],
  identifier: string | undefined,
): string[] {
  const others = notes.filter(({ prop = '' }) => !(prop.startsWith('env.') && fn.env.has(prop.slice('env.'.length))));
  const patches: Expression[] = [...fn.podFields].map(([key, value]) =>
    call('JsonPatch.add', literal(`/${key}`), literal(value)),
  );
  return [
    ...printConstruct(
      fn.isJob ? 'JobFunction' : 'Function',
      fn.name,
      functionProps(fn, scope, notes),
      others,
      identifier,
    ),
    ...patches.flatMap((patch) => print(call(`${identifier}.addPodSpecPatch`, patch), DEPTH, '', ';')),
  ];
}

/** A note that concerns none of the props goes above the construct. */
function printConstruct(
  type: string,
  id: string,
  props: Parameters<typeof options>[0],
  notes: readonly Note[],
  identifier?: string,
): string[] {
  const general = notes.filter(({ prop = '' }) => !Object.hasOwn(props, prop));
  const creation = call(`new ${type}`, code('this'), literal(id), annotated(props, notes));
  return [
    ...commentsOf(general).flatMap((text) => printComment(text, DEPTH)),
    ...print(creation, DEPTH, identifier === undefined ? '' : `const ${identifier} = `, ';'),
  ];
}
