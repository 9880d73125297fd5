import { discover } from './discover';
import { ImportError } from './import-error';
import type { ProjectFiles } from '../scaffold';
import { Field, Note } from './input/field';
import { dropResource, kindOf, toResource } from './input/resource';
import { Environment } from './input/variables';
import { printProject } from './print/files';
import { Project } from './project';
import { settleRoutes } from './routing';
import { noteDiscarding } from './settings/delivery';
import { limitToOnePod } from './settings/mounts';

export interface ImportOptions {
  /** Names the new project. */
  readonly name: string;
  /** Gives the values of variables such as `${TAG}`. */
  readonly environment: Environment;
}

/** Something that did not simply carry over. Each is marked in main.ts too. */
export interface Report {
  /** `supply` is for the user to provide, `guess` to check, and `dropped` has no equivalent. */
  readonly kind: 'supply' | 'guess' | 'dropped';
  readonly file: string;
  readonly line: number;
  readonly message: string;
}

export interface ImportedProject {
  readonly platforms: readonly string[];
  readonly functions: ReadonlyArray<{ readonly name: string; readonly namespace?: string }>;
  readonly reports: readonly Report[];
  readonly files: ProjectFiles;
}

/** Reads another platform's definitions from a file or folder, and gives the files of a project. It writes nothing. */
export async function importProject(path: string, { name, environment }: ImportOptions): Promise<ImportedProject> {
  const { tree, documents, others } = discover(path, environment);
  const project = new Project(tree, environment);
  for (const [format, fields] of documents) await format.read(fields, project);
  others.forEach(dropOther);

  const platforms = [...documents.keys()].map(({ platform }) => platform);
  if (project.functions.length === 0) {
    throw new ImportError(
      `${path} is for ${platforms.join(' and ')}, but defines no function. Name the folder that has the functions too.`,
    );
  }
  project.functions.forEach(limitToOnePod);
  project.nameTriggers();
  settleRoutes(project);
  project.triggers.forEach(noteDiscarding);

  const notes = [...documents.values(), others, ...project.functions.map(({ inputs }) => inputs)]
    .flat()
    .flatMap((field) => field.notes());
  return {
    platforms,
    functions: project.functions.map((fn) => ({ name: fn.name, namespace: fn.namespace })),
    reports: toReports(notes),
    files: printProject(name, project, notes),
  };
}

function dropOther(document: Field): void {
  if (kindOf(document) === undefined) document.drop('is of no kind that can be imported, and was left out.');
  else dropResource(toResource(document), 'is no function or trigger, and was left out. Go on applying it as before.');
}

function toReports(notes: readonly Note[]): Report[] {
  const reports = notes.map(({ kind, file, line, message }) => ({ kind, file: file.path, line, message }));
  const unique = [...new Map(reports.map((report) => [JSON.stringify(report), report])).values()];
  return unique.sort((a, b) => (a.file === b.file ? a.line - b.line : a.file < b.file ? -1 : 1));
}
