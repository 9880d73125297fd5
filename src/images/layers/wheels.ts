import { once } from 'node:events';
import { readdirSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { Entry, open, Options, ZipFile } from 'yauzl';
import { BuiltLayer, LayerBuilder, Target } from './layer-builder';
import { TarFile } from './tar';
import { PipDependencies, PLATFORMS } from '../../contract/image-build';
import { PYTHON_PACKAGES_DIR } from '../../contract/pod-layout';
import { RunnerError, messageOf } from '../../kube/errors';
import * as pip from '../../rules/pip';
import { ProgramResult, runProgram } from '../program';

const range = (from: number, to: number): number[] =>
  Array.from({ length: Math.abs(to - from) + 1 }, (_, index) => from + Math.sign(to - from) * index);

/** Minor versions of glibc. Every base image with Python 3.11 has the first, and none is newer than the second. */
const [COMMON_GLIBC, NEWEST_GLIBC] = [28, 50];

/**
 * pip takes no wheel for an older libc than it is told, and prefers the tags in this order.
 * A wheel for a newer glibc than the common one is a last resort, as not every base image can load it.
 */
function platformTags({ libc, glibc = NEWEST_GLIBC }: Target): string[] {
  if (libc === 'musl') return ['musllinux_1_2', 'musllinux_1_1', 'linux'];
  const tags = (from: number, to: number): string[] => range(from, to).map((minor) => `manylinux_2_${minor}`);
  return [...tags(COMMON_GLIBC, 5), 'manylinux2014', ...tags(COMMON_GLIBC + 1, glibc), 'linux'];
}

/** A layer of site-packages for each target. The wheels are unpacked here, as `pip install` writes paths of this machine. */
export function buildWheelLayers(
  list: PipDependencies,
  targets: readonly Target[],
  builder: LayerBuilder,
): Promise<BuiltLayer[]> {
  return Promise.all(targets.map((target) => new WheelLayer(list, target, builder).build()));
}

class WheelLayer {
  private readonly archives: ZipFile[] = [];
  private readonly machine: string;

  public constructor(
    private readonly list: PipDependencies,
    private readonly target: Target,
    private readonly builder: LayerBuilder,
  ) {
    this.machine = PLATFORMS[target.platform].python;
  }

  public async build(): Promise<BuiltLayer> {
    try {
      const wheels: Array<{ files: TarFile[]; metadata: pip.WheelMetadata }> = [];
      for (const path of await this.download()) wheels.push(await this.open(path));
      const needs = pip.unlistedNeeds(wheels.map(({ metadata }) => metadata));
      const missing = await this.inThePod(needs, ({ by }) => `The package ${by}`);
      if (missing.length > 0) {
        throw new RunnerError('input', pip.unlistedMessage(`For ${this.target.platform}, ${this.list.file}`, missing));
      }
      return await this.builder.buildLayer(wheels.flatMap(({ files }) => files));
    } finally {
      this.archives.forEach((archive) => archive.close());
    }
  }

  private async download(): Promise<string[]> {
    const { pythonVersion, options } = this.list;
    const requirements = await this.inThePod(this.list.requirements, ({ place }) => place);
    if (requirements.length === 0) return [];
    const folder = this.builder.newFolder();
    const file = join(folder, 'requirements.txt');
    writeFileSync(file, pip.requirementsText({ options, requirements }));
    const { status, stderr } = await this.python([
      ...pip.pipArguments('download', file),
      ...platformTags(this.target).map((tag) => `--platform=${tag}_${this.machine}`),
      '--implementation=cp',
      `--abi=cp${pythonVersion.replace('.', '')}`,
      `--python-version=${pip.newestPatch(pythonVersion)}`,
      `--dest=${folder}`,
    ]);
    if (status !== 0) {
      const missing = pip.missingWheel(stderr, requirements);
      const { glibc } = this.target;
      throw new RunnerError(
        'input',
        missing === undefined
          ? pip.pipFailureMessage(stderr)
          : `${missing.place}: pip found no wheel of ${missing.wanted} for Python ${pythonVersion} on ${this.target.platform}${glibc ? ` with glibc 2.${glibc}` : ''}, ` +
              'and nothing is built from source. Check its name and version. ' +
              'If no node is of that kind, list the right ones in Cluster.configure(app, { platforms }).',
      );
    }
    const wheels = readdirSync(folder).filter((name) => name.endsWith('.whl'));
    if (this.target.glibc === undefined) wheels.forEach((name) => this.warnOfNewGlibc(name));
    return wheels.sort().map((name) => join(folder, name));
  }

  private warnOfNewGlibc(wheel: string): void {
    const minors = [...wheel.matchAll(/manylinux(?:_2_(\d+))?/g)].map(([, minor = '0']) => Number(minor));
    if (minors.length === 0 || Math.min(...minors) <= COMMON_GLIBC) return;
    this.builder.warn(
      `${wheel} needs glibc 2.${Math.min(...minors)}, and the base image does not say which it has. ` +
        'If the import fails in the pod, use a newer base image.',
    );
  }

  private async open(wheel: string): Promise<{ files: TarFile[]; metadata: pip.WheelMetadata }> {
    const damaged = (error: unknown): never => {
      throw new RunnerError('input', `The wheel ${basename(wheel)} cannot be unpacked: ${messageOf(error)}.`);
    };
    const archive = await promisify<string, Options, ZipFile>(open)(wheel, { autoClose: false }).catch(damaged);
    this.archives.push(archive);
    const entries: Entry[] = [];
    await once(
      archive.on('entry', (entry: Entry) => entries.push(entry)),
      'end',
    ).catch(damaged);

    const openEntry = promisify<Entry, Readable>(archive.openReadStream.bind(archive));
    async function* read(entry: Entry): AsyncGenerator<Buffer> {
      try {
        yield* await openEntry(entry);
      } catch (error) {
        damaged(error);
      }
    }
    const files = entries.flatMap((entry) => {
      const path = pip.installedPath(entry.fileName);
      return path
        ? { path: `${PYTHON_PACKAGES_DIR}/${path}`, size: entry.uncompressedSize, read: () => read(entry) }
        : [];
    });
    const metadata = entries.find(({ fileName }) => pip.WHEEL_METADATA.test(fileName));
    return { files, metadata: pip.readWheelMetadata(metadata ? await text(read(metadata)) : '') };
  }

  private async inThePod<T extends { readonly marker?: string }>(
    items: readonly T[],
    placeOf: (item: T) => string,
  ): Promise<T[]> {
    const markers = items.flatMap(({ marker }) => marker ?? []);
    if (markers.length === 0) return [...items];
    const question = pip.markerQuestion(this.list.pythonVersion, this.machine, markers);
    const held = pip.whereMarkersHold(items, await this.python(pip.MARKER_ARGUMENTS, question), placeOf);
    if (typeof held === 'string') throw new RunnerError('input', held);
    return held;
  }

  private async python(args: readonly string[], input?: string): Promise<ProgramResult> {
    const program = pip.pythonProgram(process.env, process.platform);
    const result = await runProgram(program, args, { input, signal: this.builder.signal });
    if (result !== undefined && !pip.NO_PIP.test(result.stderr)) return result;
    throw new RunnerError('input', pip.noPipMessage(program));
  }
}
