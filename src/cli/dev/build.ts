import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, sep } from 'node:path';
import { IMAGE_BUILD } from '../../contract/image-build';
import { Label } from '../../contract/labels';
import type { DebugCode, Packager, SourceRecord } from '../../contract/source-records';
import { type KubeObject, synthesize } from '../../runner';
import type { Named } from '../../topology';
import { manifestsOfCharts } from '../charts';
import { recordingSources } from '../source-records';

const OWN_PACKAGER = 'dist/constructs/function/packaging/source-record.js';

/** An app's manifests, and where the code in them came from. */
export interface Build {
  readonly manifests: readonly KubeObject[];
  /** Also those of the charts that `--chart` leaves out. */
  readonly wholeApp: readonly KubeObject[];
  readonly sources: readonly SourceRecord[];
  /** What the app printed, such as warnings. */
  readonly output?: string;
}

export async function runApp(charts: readonly string[] | undefined, signal: AbortSignal): Promise<Build> {
  let output: string | undefined;
  const [manifests, sources] = await recordingSources(() =>
    synthesize({ signal, onOutput: (text) => (output = text) }),
  );
  const objects = manifestsOfCharts(manifests, charts).map(({ object, imageBuild }) => ({
    ...object,
    [IMAGE_BUILD]: imageBuild,
  }));
  return { manifests: objects, wholeApp: manifests.map(({ object }) => object), sources, output };
}

/**
 * Puts the code that these files are part of into the manifests, which is far quicker than running the app.
 * Gives nothing if they are part of none, or if that takes a synth.
 */
export function repackage(build: Build, files: readonly string[]): Build | undefined {
  const isAffected = (source: SourceRecord): boolean => files.some((file) => isInput(source, file));
  const contents = new Map(
    build.sources.filter(isAffected).map((source) => [source.configMap, packagerOf(source).repackage(source.request)]),
  );
  if (contents.size === 0 || [...contents.values()].includes(undefined)) return undefined;
  const manifests = build.manifests.map((object) => {
    const content = object.kind === 'ConfigMap' ? contents.get(object.metadata.name) : undefined;
    return content
      ? { ...object, data: content.data, binaryData: content.binaryData, [IMAGE_BUILD]: content.imageBuild }
      : object;
  });
  return { ...build, manifests };
}

/** Gives nothing for a function whose code is no asset. */
export function codeForDebugger({ manifests, sources }: Build, { name, namespace }: Named): DebugCode | undefined {
  const own = manifests
    .map(({ metadata }) => metadata)
    .filter(({ labels }) => (labels?.[Label.FUNCTION] ?? labels?.[Label.JOB]) === name)
    .filter((metadata) => metadata.namespace === namespace);
  const source = sources.find(({ configMap }) => own.some((metadata) => metadata.name === configMap));
  return source && packagerOf(source).forDebugger(source.request);
}

export function isInput({ inputs }: SourceRecord, file: string): boolean {
  return inputs.some((input) => file === input || file.startsWith(input + sep));
}

/** Returns whether the build has a packager. */
export function warmUpPackager({ sources: [source] }: Build): boolean {
  if (source !== undefined) packagerOf(source).warmUp();
  return source !== undefined;
}

/** jsii runs an app in Python on a copy of this library that goes when the app ends. The command's own copy stands in. */
function packagerOf({ packager }: SourceRecord): Packager {
  const file = existsSync(packager) ? packager : join(dirname(require.resolve('cdk8s-fn/package.json')), OWN_PACKAGER);
  return createRequire(file)(file).packager;
}
