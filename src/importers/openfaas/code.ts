import { basename } from 'node:path';
import { Field } from '../input/field';
import { FunctionModel } from '../model';
import { Project } from '../project';
import { readImage } from '../settings/image';
import { SourceFiles } from '../source/files';
import { findEntry, Handler, noteUnported, useSource, useStub, whyNoSource } from '../source/handler';
import { Program, useGo, useScript } from '../source/programs';

const BUILD_SETTINGS = ['build_args', 'build_options', 'build_secrets', 'platforms'];
const NODE_TEMPLATE = /^node(\d+)?(-express)?(-arm\w+)?$/;
const PROGRAM_TEMPLATE = /^(go|golang-(http|middleware)|bash(-streaming)?)(-arm\w+)?$/;
const SCRIPT = 'handler.sh';
const PYTHON_TEMPLATE = /^python(3(?:\.\d+)?)(?:-(http|flask))?(-debian|-arm\w+)?$/;

/** Takes the source of a handler whose template has an adapter, and otherwise the image. */
export async function readCode(project: Project, fn: FunctionModel, spec: Field): Promise<void> {
  const [lang, folder, image] = [spec.get('lang'), spec.get('handler'), spec.get('image')];
  const template = lang.text()?.toLowerCase().split('@')[0];
  const isPrebuilt = spec.get('skip_build').flag() || (template === undefined && image.isSet);
  const convention = isPrebuilt ? undefined : conventionOf(template ?? '', lang);
  const isProgram = !isPrebuilt && PROGRAM_TEMPLATE.test(template ?? '');
  const path = convention || isProgram ? project.tree.locate(folder, 'folder', 'code') : undefined;
  const files = path === undefined ? new SourceFiles() : new SourceFiles().addFrom(project.tree, path);
  const name = /\w/.test(basename(folder.peek() ?? '')) ? basename(folder.peek()!) : fn.name;
  const place = { folder: name, origin: folder.or(fn.origin) };
  const obstacle = isProgram ? useProgram(project, fn, { ...place, files }, template!) : undefined;
  if (isProgram && obstacle === undefined) return leaveBuildOut(spec);

  if (convention !== undefined) {
    const handler: Handler = { ...convention, ...place, entries: ['handler'] };
    const entry = findEntry(files, handler);
    const cause =
      path === undefined
        ? `The handler's folder ${project.tree.absence(folder)}`
        : `${folder.shown} has no handler file`;
    if (entry !== undefined || !image.isSet) {
      leaveBuildOut(spec);
      return entry === undefined ? useStub(project, fn, handler, cause) : useSource(project, fn, handler, files, entry);
    }
    handler.origin.supply(
      `${cause}, so the function runs its image. To run the source, import again with it in place.`,
      'code',
    );
  } else if (!image.isSet) {
    folder.ignore();
    return noteUnported(lang.or(fn.origin), `The template ${lang.shown}`, undefined, obstacle);
  } else if (!isPrebuilt) {
    const cause = template === 'dockerfile' ? 'This is built from a Dockerfile' : whyNoSource(lang.shown, obstacle);
    lang.supply(`${cause}, so go on building and pushing its image.`, 'code');
  }

  // These stay with the build, in the stack file.
  spec.ignore('handler', ...BUILD_SETTINGS);
  fn.code = { kind: 'image', isFunction: true, image: readImage(image, fn.origin), healthPath: '/_/health' };
}

function useProgram(project: Project, fn: FunctionModel, program: Program, template: string): string | undefined {
  if (template.startsWith('go')) return useGo(project, fn, program, 'Handle');
  if (!program.files.contents.get(SCRIPT)?.toString().trim()) return `its ${SCRIPT} is not there`;
  useScript(project, fn, program, SCRIPT);
  return undefined;
}

function leaveBuildOut(spec: Field): void {
  // It is what faas-cli would have built from this source.
  spec.get('image').ignore();
  BUILD_SETTINGS.forEach((key) => spec.get(key).drop('was left out, as no image is built from this source.', 'code'));
}

function conventionOf(template: string, field: Field): Pick<Handler, 'language' | 'style' | 'version'> | undefined {
  const node = NODE_TEMPLATE.exec(template);
  if (node !== null) {
    const [, number, express] = node;
    if (express) {
      field.guess('A handler that answers in a callback must now return a promise that waits for it.', 'handlerStyle');
    }
    return number === undefined
      ? { language: 'node', style: 'OPENFAAS_CLASSIC' }
      : { language: 'node', style: 'OPENFAAS', version: { number, field } };
  }
  const [, number, server] = PYTHON_TEMPLATE.exec(template) ?? [];
  if (number === undefined) return undefined;
  const style = server === 'http' ? 'OPENFAAS' : server === 'flask' ? 'OPENFAAS_FLASK' : 'OPENFAAS_CLASSIC';
  return { language: 'python', style, version: { number, field } };
}
