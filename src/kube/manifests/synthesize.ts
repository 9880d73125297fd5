import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join, relative, resolve, sep } from 'node:path';
import { withoutStackTraces } from './app-output';
import { chartOfOutput } from './charts';
import { filesAt, readFiles } from './files';
import { withSideFiles } from './side-files';
import { readSettings } from './yaml';
import { OUTLINE_ENV, Outline } from '../../contract/outline';
import { RunnerError, fileProblem, interrupted } from '../errors';
import { at, keyOf } from '../objects/object';
import type { Manifest } from '../types';

/** Options for `synthesize`. */
export interface SynthesizeOptions {
  /**
   * The folder that holds cdk8s.yaml.
   * @default - the working directory
   */
  readonly directory?: string;
  /** Receives what the app printed, such as warnings, when it has succeeded. */
  readonly onOutput?: (output: string) => void;
  readonly signal?: AbortSignal;
}

const ONE_PROGRAM = /^[\w@./-]+( [^;&|()<>`\n]*)?$/;

/** Runs the `app` command of a cdk8s project into a temporary folder, and returns what it wrote. */
export async function synthesize(options: SynthesizeOptions = {}): Promise<Manifest[]> {
  const directory = resolve(options.directory ?? '.');
  const command = appCommand(directory);
  const folder = mkdtempSync(join(tmpdir(), 'cdk8s-fn-'));
  const [outdir, outlineFile] = [join(folder, 'out'), join(folder, 'outline.json')];
  try {
    mkdirSync(outdir);
    const output = await runApp(
      command,
      directory,
      { CDK8S_OUTDIR: outdir, [OUTLINE_ENV]: outlineFile },
      options.signal,
    );
    if (output) options.onOutput?.(output);
    // An app with no construct of this library writes none.
    const outline = existsSync(outlineFile) ? (JSON.parse(readFileSync(outlineFile, 'utf8')) as Outline) : undefined;
    const files = manifestFiles(outdir, outline);
    if (files.length === 0) {
      throw new RunnerError(
        'input',
        `The app (${command}) wrote no manifests. It must call app.synth(), and give its App no outdir.`,
      );
    }
    const nameOf = (file: string): string => relative(outdir, file);
    const outlined = new Map(outline?.objects.map((object) => [keyOf(object), object]));
    return (await readFiles(files, nameOf)).flatMap((manifests, index) =>
      manifests.map(({ object }) => {
        const { chart: name = nameOf(files[index]).split(sep)[0], path, dependsOn } = outlined.get(keyOf(object)) ?? {};
        const chart = chartOfOutput(name);
        // A line of a temporary file would help nobody.
        const manifest = {
          object,
          chart,
          source: `chart ${chart}`,
          project: directory,
          ...(path && { path }),
          ...(dependsOn?.length && { dependsOn }),
        };
        return withSideFiles(manifest, files[index], true);
      }),
    );
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** An app chooses the extension of its files. If it has not said which, and wrote no YAML, they are all manifests. */
function manifestFiles(outdir: string, outline: Outline | undefined): string[] {
  const all = filesAt(outdir, /./);
  const known = all.filter((file) => /\.ya?ml$/.test(file) || (outline && file.endsWith(outline.extension)));
  return known.length > 0 ? known : all;
}

function appCommand(directory: string): string {
  const path = join(directory, 'cdk8s.yaml');
  let content: Buffer;
  try {
    content = readFileSync(path);
  } catch (error) {
    throw new RunnerError(
      'input',
      `Cannot read ${path}: ${fileProblem(error)}. Run this in a cdk8s project, or name manifests with -f.`,
    );
  }
  const command = at(readSettings(content, path), 'app');
  if (typeof command !== 'string' || !command.trim()) {
    throw new RunnerError(
      'input',
      `${path} does not say how to run the app. Add a line such as "app: npx tsx main.ts".`,
    );
  }
  return command;
}

async function runApp(
  command: string,
  cwd: string,
  outputs: NodeJS.ProcessEnv,
  signal: AbortSignal | undefined,
): Promise<string> {
  const pathKey = Object.keys(process.env).find((key) => key.toUpperCase() === 'PATH') ?? 'PATH';
  const env = {
    ...process.env,
    ...outputs,
    [pathKey]: [...localBins(cwd), process.env[pathKey]].join(delimiter),
  };
  // A shell that is told to stop leaves its child running, unless that child has taken its place.
  const line = process.platform !== 'win32' && ONE_PROGRAM.test(command) ? `exec ${command}` : command;
  const child = spawn(line, { cwd, env, signal, shell: true, stdio: ['ignore', 'pipe', 'pipe'] });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (chunk: string) => (output += chunk));
  }
  const [code, killedBy] = await once(child, 'close').catch((error: unknown) => {
    child.stdout.destroy();
    child.stderr.destroy();
    throw signal?.aborted ? interrupted() : error;
  });
  if (code !== 0) {
    const ending = killedBy ? `was ended by ${killedBy}` : `failed with exit code ${code}`;
    throw new RunnerError('input', `The app (${command}) ${ending}.\n${withoutStackTraces(output)}`.trim());
  }
  return output.trimEnd();
}

/** The folders that `npm run` puts on PATH, so that the app runs the same however this command was started. */
function localBins(folder: string): string[] {
  return [join(folder, 'node_modules', '.bin'), ...(dirname(folder) === folder ? [] : localBins(dirname(folder)))];
}
