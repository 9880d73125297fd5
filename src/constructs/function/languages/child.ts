// What the languages share whose code is another program, behind the Node runtime.
import { startHost } from './host';
import { Start } from './language';
import { ChildConfig, COPIED_NODE, HEAP_FLAGS } from '../../../contract/child';
import { Checker } from '../../core/checks/checker';
import { checkNoCredential, USE_A_VARIABLE } from '../../core/checks/credentials';
import { clusterOf } from '../../core/cluster';
import { checkText } from '../../core/objects/text';
import { NODE_24_IMAGE } from '../../core/pods/images';
import { readAsset } from '../packaging/asset';
import { AssetOptions } from '../packaging/asset-options';
import { CodePackage, Files } from '../packaging/code-package';
import { packageFiles } from '../packaging/package-files';
import { textOfFile } from '../packaging/text-file';
import { nodeCopyOf } from '../pod/node-copy';
import { CodeContext } from '../pod/program';

export interface ChildStart extends ChildConfig {
  /** The adapter that speaks to the program: a file of `runtime/node/styles`. */
  readonly style: string;
  /** Whether the runtime's image has Node. By default only the Cluster's Node image is known to. */
  readonly hasNode?: boolean;
  /** More folders of dist/pod, which the program needs among the runtime's files. */
  readonly programs?: readonly string[];
}

const SHEBANG = /^(\ufeff)?#!/;

/** Starts the Node runtime in the function's image, whatever that holds, and has it run a program. */
export function startChild(context: CodeContext, { style, hasNode, programs, ...child }: ChildStart): Start {
  const { scope, runtime } = context;
  const start = startHost(context, 'node', style, programs);
  const [node, ...args] = start.command;
  const isInImage = hasNode ?? [NODE_24_IMAGE, clusterOf(scope).nodeImage].includes(runtime!.image);
  const nodeCopy = isInImage ? undefined : nodeCopyOf(scope);
  return {
    ...start,
    command: [...(nodeCopy ? COPIED_NODE : [node]), ...HEAP_FLAGS, ...args],
    handler: { entry: '', handler: '', style, child },
    volumes: [...start.volumes, ...(nodeCopy?.volumes ?? [])],
    volumeMounts: [...start.volumeMounts, ...(nodeCopy?.volumeMounts ?? [])],
    copiesNode: nodeCopy !== undefined,
  };
}

export function checkCommand(check: Checker, command: readonly string[]): boolean {
  const prop = 'runtime.command';
  if (!Array.isArray(command) || !command[0]) {
    check.fail(`\`${prop}\` must be a list of the program and its arguments, such as ["java", "-jar", "app.jar"].`);
    return false;
  }
  if (!command.every((word) => checkText(check, prop, word))) return false;
  checkNoCredential(check, prop, command.join(' '), USE_A_VARIABLE);
  if (command.length > 1 || !/\s/.test(command[0])) return true;
  check.fail(`\`${prop}\` is one word with a space in it, and no shell reads it. List each argument by itself.`);
  return false;
}

/** A file or a folder as it is, for a command to run. It needs no entry. */
export function packageProgramAsset(path: string, options: AssetOptions): CodePackage {
  const asset = readAsset(path, options);
  return packageFiles(path, asset, () => packageProgram(asset.entry, asset.files));
}

/** The kernel and a shell take the byte order mark and carriage returns of a Windows checkout for part of a command. */
export function packageProgram(entry: string, files: Files): CodePackage {
  const isScript = (path: string, content: Buffer): boolean =>
    (path.endsWith('.sh') || SHEBANG.test(content.toString('utf8', 0, 5))) && !isLauncherArchive(content);
  const clean = (path: string, content: Buffer): Buffer =>
    isScript(path, content) ? cleanScript(path, content) : content;
  return { entry, files: new Map([...files].map(([path, file]) => [path, clean(path, file)])), isExecutable: true };
}

export function cleanScript(path: string, content: Buffer): Buffer {
  return Buffer.from(textOfFile(path, content).replaceAll('\r\n', '\n'));
}

/** A script with an archive behind it, as an executable jar or a Python zipapp is. */
function isLauncherArchive(content: Buffer): boolean {
  return content.subarray(0, 2).toString() === '#!' && content.includes(0);
}
