import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join, sep } from 'node:path';
import { type Packager, SOURCE_RECORDS_ENV, type SourceRecord } from '../../contract/source-records';
import { type KubeObject, synthesize } from '../../runner';
import { objectsOfCharts } from '../charts';

/** An app's manifests, and where the code in them came from. */
export interface Build {
  readonly manifests: readonly KubeObject[];
  readonly sources: readonly SourceRecord[];
  /** What the app printed, such as warnings. */
  readonly output?: string;
}

export async function runApp(charts: readonly string[] | undefined, signal: AbortSignal): Promise<Build> {
  const folder = mkdtempSync(join(tmpdir(), 'cdk8s-fn-'));
  const file = (process.env[SOURCE_RECORDS_ENV] = join(folder, 'sources.jsonl'));
  try {
    let output: string | undefined;
    const manifests = await synthesize({ signal, onOutput: (text) => (output = text) });
    const lines = existsSync(file) ? readFileSync(file, 'utf8').split('\n').filter(Boolean) : [];
    return { manifests: objectsOfCharts(manifests, charts), sources: lines.map((line) => JSON.parse(line)), output };
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/**
 * Puts the code that these files are part of into the manifests, which is far quicker than running the app.
 * Gives nothing if they are part of none, or if that takes a synth.
 */
export function repackage(build: Build, files: readonly string[]): Build | undefined {
  const isAffected = ({ inputs }: SourceRecord): boolean =>
    inputs.some((input) => files.some((file) => file === input || file.startsWith(input + sep)));
  const contents = new Map(
    build.sources.filter(isAffected).map((source) => [source.configMap, packagerOf(source).repackage(source.request)]),
  );
  if (contents.size === 0 || [...contents.values()].includes(undefined)) return undefined;
  const manifests = build.manifests.map((object) => {
    const content = object.kind === 'ConfigMap' ? contents.get(object.metadata.name) : undefined;
    return content ? { ...object, data: content.data, binaryData: content.binaryData } : object;
  });
  return { ...build, manifests };
}

export function warmUp({ sources: [source] }: Build): void {
  if (source !== undefined) packagerOf(source).warmUp();
}

function packagerOf({ packager }: SourceRecord): Packager {
  return createRequire(packager)(packager).packager;
}
