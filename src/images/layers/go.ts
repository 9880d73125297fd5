import { statSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { readUnchanged } from './code';
import { BuiltLayer, LayerBuilder, readFile, Target } from './layer-builder';
import { GO_PROGRAM, GoBuild } from '../../contract/go-build';
import { PLATFORMS } from '../../contract/image-build';
import { RunnerError } from '../../kube/errors';
import { GoCompiler, GoFailure } from '../../rules/go-compiler';

/** A layer for each target, with the program alone. */
export async function buildGoLayers(
  build: GoBuild,
  targets: readonly Target[],
  builder: LayerBuilder,
): Promise<BuiltLayer[]> {
  const sources: [string, Buffer][] = [];
  for (const [path, file] of build.sources) {
    sources.push([path, Buffer.isBuffer(file) ? file : await buffer(readUnchanged(file))]);
  }
  const compiler = new GoCompiler(build, sources, builder.newFolder(), builder.signal);
  const layerFor = async ({ platform }: Target): Promise<BuiltLayer> => {
    const program = join(builder.newFolder(), GO_PROGRAM);
    await compiler.compile({ os: 'linux', architecture: PLATFORMS[platform].architecture }, program);
    const { size } = statSync(program);
    return builder.buildLayer([{ path: GO_PROGRAM, size, isExecutable: true, read: () => readFile(program, size) }]);
  };
  try {
    await compiler.checkToolchain();
    return await Promise.all(targets.map(layerFor));
  } catch (error) {
    throw error instanceof GoFailure ? new RunnerError('input', error.message) : error;
  }
}
