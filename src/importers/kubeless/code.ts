import { createHash } from 'node:crypto';
import { Field } from '../input/field';
import { FunctionModel } from '../model';
import { isIdentifier } from '../print/syntax';
import { Project } from '../project';
import { isZip, SourceFiles } from '../source/files';
import { copyFiles, findEntry, Handler, noteUnported, useSource, useStub } from '../source/handler';
import { useGo } from '../source/programs';

/** The extension of each runtime's code, and the name of its list of dependencies. */
const FILE_NAMES = new Map([
  ['nodejs', ['.js', 'package.json']],
  ['python', ['.py', 'requirements.txt']],
  ['ruby', ['.rb', 'Gemfile']],
  ['php', ['.php', 'composer.json']],
  ['go', ['.go', 'go.mod']],
  ['java', ['.java', 'pom.xml']],
  ['dotnetcore', ['.cs', 'project.csproj']],
]);

const ALIAS_FILE = 'kubeless.entry.cjs';

export async function readCode(project: Project, fn: FunctionModel, spec: Field): Promise<void> {
  const [runtime, code] = [spec.get('runtime'), spec.get('function')];
  const [, family = '', number] = /^([a-z]+)[^\d]*(\d+(?:\.\d+)?)?/.exec(runtime.text()?.toLowerCase() ?? '') ?? [];
  const [extension, dependencyFile] = FILE_NAMES.get(family) ?? ['.txt', 'dependencies.txt'];
  const { module, name } = readHandler(spec.get('handler'), fn);
  const origin = code.or(fn.origin);

  const files = new SourceFiles();
  const absence = addCode(files, spec, module + extension);
  const dependencies = spec.get('deps').text();
  if (dependencies?.trim()) files.add(dependencyFile, Buffer.from(dependencies));

  if (family !== 'nodejs' && family !== 'python') {
    const obstacle = family === 'go' ? useGo(project, fn, { files, folder: fn.name, origin }, name) : undefined;
    if (family === 'go' && obstacle === undefined) return undefined;
    const folder = copyFiles(project, fn.name, files, origin);
    return noteUnported(runtime.or(fn.origin), runtime.shown, absence === undefined ? folder : undefined, obstacle);
  }
  const handler: Handler = {
    language: family === 'nodejs' ? 'node' : 'python',
    style: 'KUBELESS',
    version: number === undefined ? undefined : { number, field: runtime },
    entries: [module],
    name,
    folder: fn.name,
    origin,
  };
  const entry = findEntry(files, handler);
  const plain = isIdentifier(name) ? handler : { ...handler, name: 'handler' };
  if (entry === undefined) {
    return useStub(project, fn, plain, absence ?? `The code has no ${module}${extension}`, files);
  }
  if (plain === handler || family === 'python') return useSource(project, fn, plain, files, entry);
  // `handler` takes only an identifier, and a Node module can export any name.
  const alias = `exports.handler = require(${JSON.stringify(`./${entry}`)})[${JSON.stringify(name)}];\n`;
  return useSource(project, fn, plain, files.add(ALIAS_FILE, Buffer.from(alias)), ALIAS_FILE);
}

function readHandler(field: Field, fn: FunctionModel): { module: string; name: string } {
  const [, module, name] = /^(\w[\w-]*(?:\/\w[\w-]*)*)\.([\w$-]+)$/.exec(field.text()?.trim() ?? '') ?? [];
  if (module !== undefined) return { module, name };
  field.or(fn.origin).guess('`handler` is not of the form file.function, so "handler.handler" was used.', 'handler');
  return { module: 'handler', name: 'handler' };
}

/** Gives the reason when there is no code to add. */
function addCode(files: SourceFiles, spec: Field, path: string): string | undefined {
  const type = spec.get('function-content-type').text()?.toLowerCase() ?? 'text';
  const text = spec.get('function').text();
  const checksum = spec.get('checksum');
  checksum.ignore();
  if (text === undefined) return '`function` has no code';
  if (type.includes('url')) return 'The code is at an address, and nothing is downloaded';
  if (type.includes('tar')) return 'The code is in a tar archive, and only zip archives are unpacked';

  const content = Buffer.from(text, /base64|zip/.test(type) ? 'base64' : 'utf8');
  if (type.includes('zip') || isZip(content)) return files.addZip(content) ? undefined : 'The zip archive is damaged';
  // A block of YAML often gains or loses its last line break.
  const sums = [content, text.trimEnd(), `${text}\n`].map(
    (form) => `sha256:${createHash('sha256').update(form).digest('hex')}`,
  );
  if (checksum.isSet && !sums.includes(checksum.peek() ?? '')) {
    checksum.guess('The code does not have this checksum. It was imported all the same.', 'code');
  }
  files.add(path, content);
  return undefined;
}
