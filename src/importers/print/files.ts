import { ChartModel, joinParagraphs, printChart } from './chart';
import { Marks } from './marks';
import { Constants } from './scope';
import { call, code, Identifiers, literal, pascalCase, print, printComment, printImports } from './syntax';
import { commentsOf } from './values';
import { groupBy } from '../../rules/grouping';
import { ProjectFiles, settingsFiles, snapshotTest } from '../../scaffold';
import { Note } from '../input/field';
import { namespaceOf } from '../model';
import { Project } from '../project';
import { Names, toName } from '../settings/names';
import { CODE_FOLDER } from '../source/code-folders';

/** What main.ts may import. */
const EXPORTS = {
  'node:fs': 'readFileSync',
  cdk8s: 'App Chart ChartProps Duration JsonPatch Size',
  'cdk8s-fn':
    'Broker Bucket Channel ChannelClass Cluster Code EnvSource Eventing Filter Function HandlerStyle JetStream JobFunction Mount Runtime Scaling Source Target Trigger',
  'cdk8s-plus-27':
    'ConfigMap Cpu EnvFieldPaths EnvValue ImagePullPolicy PersistentVolumeAccessMode PersistentVolumeClaim Secret ServiceAccount TaintEffect',
  constructs: 'Construct',
};

export function printProject(name: string, project: Project, notes: readonly Note[]): ProjectFiles {
  const charts = chartsOf(name, project);
  const files = settingsFiles({ name, dependencies: Object.fromEntries(project.folders.dependencies) });
  const sources = project.folders.files();
  if (sources.length > 0) keepToolsOutOfCode(files);
  files.set('main.ts', printMain(charts, project, notes));
  charts.forEach(({ id, className }, index) =>
    files.set(index === 0 ? 'main.test.ts' : `main.${id}.test.ts`, snapshotTest(className)),
  );
  return new Map([...files, ...sources]);
}

/** A chart for each namespace. */
function chartsOf(name: string, { functions, triggers }: Project): ChartModel[] {
  const functionsIn = groupBy(functions, ({ namespace }) => namespace);
  const triggersIn = groupBy(triggers, ({ target }) => namespaceOf(target));
  const namespaces = [...new Set([...functionsIn.keys(), ...triggersIn.keys()])];
  const ids = new Names();
  const uses = new Map<string, number>();
  return namespaces.map((namespace) => {
    const id = ids.take(toName(namespaces.length === 1 ? name : (namespace ?? name), 'namespace'));
    // Ids such as "a-1" and "a1" would give one class.
    const twins = (uses.get(pascalCase(id)) ?? 0) + 1;
    uses.set(pascalCase(id), twins);
    const className = `${pascalCase(id)}Chart${twins > 1 ? twins : ''}`;
    return {
      id,
      namespace,
      className,
      functions: functionsIn.get(namespace) ?? [],
      triggers: triggersIn.get(namespace) ?? [],
    };
  });
}

function printMain(charts: readonly ChartModel[], project: Project, notes: readonly Note[]): string {
  const marks = new Marks(project, notes);
  const constants = new Constants(new Identifiers(), 0);
  const classes = charts.map((chart) => printChart(chart, project, constants, marks));
  const body = joinParagraphs([
    commentsOf(marks.onFile).flatMap((text) => printComment(text, 0)),
    constants.lines,
    ...classes,
    [
      'if (require.main === module) {',
      '  const app = new App();',
      ...charts.flatMap(({ id, className }) => print(call(`new ${className}`, code('app'), literal(id)), 1, '', ';')),
      '  app.synth();',
      '}',
    ],
  ]);
  return `${joinParagraphs([printImports(EXPORTS, body), body]).join('\n')}\n`;
}

/** Imported code has its own settings, tests and package names, which are not this project's to check. */
function keepToolsOutOfCode(files: Map<string, string | Uint8Array>): void {
  const amend = (path: string, change: (settings: Record<string, object>) => object): void => {
    files.set(path, `${JSON.stringify(change(JSON.parse(String(files.get(path)))), undefined, 2)}\n`);
  };
  amend('tsconfig.json', (settings) => ({ ...settings, include: ['*.ts'] }));
  amend('package.json', (settings) => ({
    ...settings,
    jest: { ...settings.jest, modulePathIgnorePatterns: [`<rootDir>/${CODE_FOLDER}/`] },
  }));
}
