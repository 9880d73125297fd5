import { dirname } from 'node:path';
import { readStartScript } from './start-script';
import { Field } from '../input/field';
import { FunctionModel } from '../model';
import { Project } from '../project';
import { readImage, readProbePath } from '../settings/image';
import { SourceFiles } from '../source/files';
import { findEntry, Handler, noteUnported, useSource, useStub, whyNoSource } from '../source/handler';
import { useGo } from '../source/programs';

const HEALTH = { liveness: '/health/liveness', readiness: '/health/readiness' };
const BUILD_KEYS = ['build', 'builder', 'builders', 'builderMap', 'builderImages', 'buildpacks', 'buildEnvs', 'git'];
const IMAGE_KEYS = ['image', 'imageDigest', 'registry', 'registryInsecure'];
const CONVENTIONS = new Map<string, Pick<Handler, 'language' | 'entries'>>([
  ['node', { language: 'node', entries: ['index', 'src/index'] }],
  ['typescript', { language: 'node', entries: ['src/index', 'index'] }],
  ['python', { language: 'python', entries: ['function/func', 'function/__init__', 'func'] }],
]);

/** Takes the source beside a func.yaml if it is Node, Python or Go, and otherwise the image that func built. */
export async function readCode(project: Project, fn: FunctionModel, root: Field, health: Field): Promise<void> {
  const runtime = root.get('runtime');
  const convention = CONVENTIONS.get(runtime.text()?.toLowerCase() ?? '');
  const image = imageOf(root, fn);
  const liveness = readProbePath(health.get('liveness')) ?? HEALTH.liveness;
  const readiness = readProbePath(health.get('readiness')) ?? HEALTH.readiness;
  root.ignore(...IMAGE_KEYS, ...BUILD_KEYS);
  root.get('deploy').ignore('image');

  const isGo = runtime.peek()?.toLowerCase() === 'go';
  const files = new SourceFiles();
  if (convention || isGo) files.addFrom(project.tree, dirname(root.place.file.path));
  const obstacle = isGo ? useGo(project, fn, { files, folder: fn.name, origin: runtime }, 'Handle') : undefined;
  if (isGo && obstacle === undefined) return;

  if (convention !== undefined) {
    const usual: Handler = { ...convention, style: 'KNATIVE_FUNC', folder: fn.name, origin: runtime };
    const handler = convention.language === 'node' ? asStarted(usual, files) : usual;
    const entry = findEntry(files, handler);
    if (entry !== undefined || image === undefined) {
      const build = root.get('build').shape === 'map' ? root.get('build') : root;
      for (const key of ['buildEnvs', 'buildpacks', 'baseImage']) {
        build.get(key).drop('was left out, as no image is built from this source.', 'code');
      }
      if (liveness !== HEALTH.liveness || readiness !== HEALTH.readiness) {
        health.drop('was left out, as the runtime has its own checks. To have the handler answer them, set `probes`.');
      }
      return entry === undefined
        ? useStub(project, fn, handler, 'There is no source beside this file, and it names no image')
        : useSource(project, fn, handler, files, entry);
    }
    runtime.supply(
      'There is no source beside this file, so the function runs its image. To run the source, import again with it in place.',
      'code',
    );
  } else if (image === undefined) {
    return noteUnported(runtime, runtime.shown, undefined, obstacle);
  } else {
    runtime.supply(`${whyNoSource(runtime.shown, obstacle)}, so go on building and pushing its image.`, 'code');
  }

  fn.code = {
    kind: 'image',
    isFunction: true,
    image: readImage(image.field, fn.origin, [image.name]),
    healthPath: liveness,
  };
  fn.probes.readinessPath = readiness === liveness ? undefined : readiness;
  fn.hasWritableRoot = true;
}

/** Takes the entry from package.json's start script, and reports what else that script does. */
function asStarted(handler: Handler, files: SourceFiles): Handler {
  const start = readStartScript(files);
  if (start === undefined) return handler;
  const started = { ...handler, entries: start.entries };
  const entry = findEntry(files, started);
  // The script itself may hold a credential, so no note quotes it.
  if (entry === undefined) {
    handler.origin.supply(
      'The start script of package.json serves no source file with faas-js-runtime. Check that `entry` is what it ran.',
      'code',
    );
    return handler;
  }
  if (start.doesMore) {
    handler.origin.supply(
      `The start script of package.json does more than serve ${entry}, and is not run. Give its variables in \`env\`, and move the rest into the code.`,
      'code',
    );
  }
  return started;
}

/** The image that was last deployed, or else the one that func would push. */
function imageOf(root: Field, fn: FunctionModel): { name: string; field: Field } | undefined {
  const [registry, digest] = [root.get('registry'), root.get('imageDigest').peek()];
  const field = root.get('deploy', 'image').or(root.get('image')).or(registry);
  const given = field.peek()?.trim();
  if (given === undefined) return undefined;
  const tagged = field === registry ? `${given.replace(/\/$/, '')}/${fn.name}:latest` : given;
  const name = digest === undefined || tagged.includes('@') ? tagged : `${tagged}@${digest}`;
  return { name, field };
}
