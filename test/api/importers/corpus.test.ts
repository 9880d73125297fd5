import { readdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { unaccountedFor } from './field-by-field';
import { FIXTURES } from '../../importers/fixtures';
import { Imported, importFiles, importPath, marksOf } from '../../importers/support';
import { projectWith } from '../../support/project';
import { attempt } from '../../support/run';
import { createRestrictedNamespace, dryRun, kubectl } from '../manifests/server';

const { CORPUS_DIR } = process.env;
if (!CORPUS_DIR) {
  throw new Error("Set CORPUS_DIR to a folder of other platforms' files, laid out as PLATFORM/PROJECT/FILE.");
}

const foldersIn = (path: string) =>
  readdirSync(path, { withFileTypes: true }).flatMap((entry) => (entry.isDirectory() ? [join(path, entry.name)] : []));
const definesFunction = (name: string) =>
  readdirSync(join(CORPUS_DIR, name)).some((file) =>
    /^(kind: Function|functions:|runtime:)/m.test(readFileSync(join(CORPUS_DIR, name, file), 'utf8')),
  );
const FOLDERS = foldersIn(CORPUS_DIR)
  .flatMap(foldersIn)
  .map((path) => relative(CORPUS_DIR, path));
const PROJECTS = FOLDERS.filter(definesFunction);
const NAMESPACE = 'imported';

const imports = new Map<string, Imported>();
const manifests = new Map<string, any[]>();

beforeAll(async () => {
  for (const name of PROJECTS) imports.set(name, await importPath(join(CORPUS_DIR, name)));
  for (const [name, files] of Object.entries(FIXTURES)) imports.set(name, await importFiles(files));
  imports.forEach((imported, name) => manifests.set(name, imported.synth().objects));
  await createRestrictedNamespace(NAMESPACE);
  // The pod of a Knative Service is admitted only if its account exists.
  await kubectl(['create', 'serviceaccount', 'mailer', '-n', NAMESPACE]);
});

test('the corpus has projects of every platform that publishes them', () => {
  const platforms = PROJECTS.flatMap((name) => imports.get(name)!.platforms);
  expect(new Set(platforms)).toEqual(new Set(['OpenFaaS', 'Fission', 'Kubeless', 'OSCAR', 'Knative func']));
});

test('a folder that defines no function is refused', async () => {
  for (const name of FOLDERS.filter((folder) => !PROJECTS.includes(folder))) {
    await expect(importPath(join(CORPUS_DIR, name))).rejects.toThrow('defines no function');
  }
});

test('every project type-checks, with no unused import or constant', async () => {
  const sources = [...imports].flatMap(([name, { files, text }]) =>
    [...files.keys()]
      .filter((file) => /^main.*\.ts$/.test(file))
      .map((file) => [`projects/${name}/${file}`, text(file)]),
  );
  const { compilerOptions } = JSON.parse(imports.get('OPENFAAS')!.text('tsconfig.json'));
  const cwd = projectWith({
    ...Object.fromEntries(sources),
    'tsconfig.json': JSON.stringify({
      compilerOptions: { ...compilerOptions, noUnusedLocals: true },
      include: ['projects'],
    }),
  });
  const result = await attempt(process.execPath, [require.resolve('typescript/bin/tsc')], { cwd });
  expect(result).toMatchObject({ status: 0, stdout: '' });
});

test.each([...PROJECTS, ...Object.keys(FIXTURES)])('%s passes a strict dry run under `restricted`', async (name) => {
  const objects = manifests
    .get(name)!
    .map((object) => ({ ...object, metadata: { ...object.metadata, namespace: NAMESPACE } }));
  await dryRun(objects, NAMESPACE);
});

describe.each(PROJECTS)('%s', (name) => {
  test('each field is in the manifests, or is reported', () => {
    expect(unaccountedFor(join(CORPUS_DIR, name), manifests.get(name)!, imports.get(name)!)).toEqual([]);
  });

  test('each report is marked in main.ts', () => {
    const { reports, main } = imports.get(name)!;
    const expected = reports.map(
      ({ kind, file, line, message }) => `TODO(${kind}) ${relative(join(CORPUS_DIR, name), file)}:${line}: ${message}`,
    );
    expect(new Set(marksOf(main))).toEqual(new Set(expected));
  });
});

test('the comparison notices a field that is changed, and one that is lost without a report', () => {
  // Its stack asks for 64Mi.
  const name = 'openfaas/cloud-core';
  const changed = JSON.parse(JSON.stringify(manifests.get(name)).replaceAll('"memory":"64Mi"', '"memory":"65Mi"'));
  expect(unaccountedFor(join(CORPUS_DIR, name), changed, imports.get(name)!)).toContainEqual(
    expect.stringContaining('memory'),
  );

  const unreported = PROJECTS.flatMap((project) =>
    unaccountedFor(join(CORPUS_DIR, project), manifests.get(project)!, { ...imports.get(project)!, reports: [] }),
  );
  expect(unreported).not.toEqual([]);
});
