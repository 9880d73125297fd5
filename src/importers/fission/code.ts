import { EntryFinder, findArchive, finderOf } from './archive';
import { Specs } from './specs';
import { Field } from '../input/field';
import { Resource } from '../input/resource';
import { FunctionModel, Language } from '../model';
import { isIdentifier } from '../print/syntax';
import { Project } from '../project';
import { readNamespace } from '../settings/names';
import { SourceFiles } from '../source/files';
import { Handler, noteUnported, useSource, useStub } from '../source/handler';
import { goFilesIn, useGo, useScript } from '../source/programs';

const STOCK_IMAGE = /^((ghcr|docker)\.io\/)?fission\/(node|python)-env(?:-(\d[\d.]*))?(-debian)?(:|@|$)/;

const GO = {
  names: /(^|[^a-z])go(lang)?([^a-z]|$)/i,
  loneFile: 'main.go',
  stem: 'go.mod',
  entryIn: (files: SourceFiles) => goFilesIn(files)[0],
};
/** The binary environment runs any program, and only a script is source. */
const SCRIPT = {
  names: /binary/i,
  loneFile: 'main.sh',
  stem: '',
  entryIn({ contents }: SourceFiles): string | undefined {
    const scripts = [...contents].filter(([, content]) => /^#!.*\b(ba)?sh\b/.test(content.toString('latin1', 0, 100)));
    return scripts.length === 1 ? scripts[0][0] : undefined;
  },
};
const PROGRAM_FINDERS: readonly (EntryFinder & { readonly names: RegExp })[] = [GO, SCRIPT];

export async function readCode(
  project: Project,
  fn: FunctionModel,
  spec: Field,
  specs: Specs,
  environment: Resource | undefined,
): Promise<void> {
  const reference = spec.get('package', 'packageref');
  reference.ignore('resourceversion');
  const found = specs.take(fn, 'Package', reference.get('name'), readNamespace(reference.get('namespace')));
  found?.spec.ignore('environment');

  const environmentName = spec.get('environment', 'name');
  const image = environment?.spec.get('runtime', 'image');
  const named = image?.or(environmentName) ?? environmentName;
  const language = languageOf(image?.text()?.split('/').at(-1)) ?? languageOf(environmentName.peek());
  // The command line ends a package's name with a random id.
  const folder = found?.name.peek()?.replace(/-[\da-f]{8}-[\da-f-]{27}$/, '') ?? fn.name;
  const origin = reference.get('name').or(fn.origin);
  if (language === undefined) {
    const entry = spec.get('package', 'functionName');
    const finder = PROGRAM_FINDERS.find(({ names }) => names.test(named.peek()?.split('/').at(-1) ?? ''));
    const archive = finder && found && findArchive(project.tree, fn, found.spec, specs, finder);
    found?.root.ignore();
    spec.ignore('package');
    let obstacle = finder && 'its source is not in the input';
    if (typeof archive === 'object') {
      const program = { files: archive.files, folder, origin };
      if (finder !== GO) return useScript(project, fn, program, archive.entry);
      obstacle = useGo(project, fn, program, entry.peek()?.trim() || 'Handler');
      if (obstacle === undefined) return undefined;
    }
    const shown = entry.isSet ? entry.shown : undefined;
    return noteUnported(named.or(fn.origin), `The environment ${named.shown}`, shown, obstacle);
  }

  const stock = STOCK_IMAGE.exec(image?.peek() ?? '');
  if (stock === null) {
    const cause = image?.isSet ? 'is no stock environment' : 'is not in the input';
    const list = language === 'node' ? 'package.json' : 'requirements.txt';
    const factory = `Runtime.${language}()`;
    named.guess(
      `${named.shown} ${cause}. List any packages that its image had in ${list}. For a system library, give ${factory} a base image.`,
      'runtime',
    );
  }
  const handler: Handler = {
    language,
    style: 'FISSION',
    version: stock?.[4] === undefined ? undefined : { number: stock[4], field: named },
    ...readFunctionName(spec.get('package', 'functionName'), language),
    folder,
    origin,
  };
  if (found === undefined) {
    return useStub(project, fn, handler, `The package ${reference.get('name').shown} is not in the input`);
  }
  const build = found.spec.get('buildcmd');
  if (build.differsFrom('build')) {
    build.drop('is not run. Check that the code needs no more than its packages.', 'code');
  }

  const archive = findArchive(project.tree, fn, found.spec, specs, finderOf(handler));
  return typeof archive === 'string'
    ? useStub(project, fn, handler, archive)
    : useSource(project, fn, handler, archive.files, archive.entry);
}

function languageOf(name: string | undefined): Language | undefined {
  if (/(^|[^a-z])node/i.test(name ?? '')) return 'node';
  return /python|(^|[^a-z])py([^a-z]|$)/i.test(name ?? '') ? 'python' : undefined;
}

/** In Node it is `file` or `file.export`, and in Python `function` or `module.function`. */
function readFunctionName(field: Field, language: Language): Pick<Handler, 'entries' | 'name'> {
  const parts = field.text()?.trim().replace(/^\.\//, '').split('.') ?? [];
  if (language === 'node' && /^[cm]?js$/.test(parts[1] ?? '')) parts.splice(0, 2, `${parts[0]}.${parts[1]}`);
  const name = language === 'python' || parts.length > 1 ? parts.pop() : undefined;
  const usual = language === 'node' ? 'index' : 'main';
  const entries = [parts.join(language === 'node' ? '.' : '/') || usual];
  if (name === undefined || isIdentifier(name)) {
    return { entries, name: name === 'main' && language === 'python' ? undefined : name };
  }
  field.drop('does not end in the name of a function, so the usual one is called.', 'handler');
  return { entries };
}
