import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { barePython, interpreterFor } from './interpreters';
import type { Workspace } from './workspace';
import { type Host, PodProgram, RUNTIME_DIR } from '../../contract/pod-layout';
import type { RuntimeKind } from '../../contract/topology';
import { languageVersionOf } from '../../rules/images';
import type { FunctionNode } from '../../topology';

/** How a language runs on this machine. `constructs/function/languages` wrote the manifests that this reads. */
export interface LocalLanguage {
  /** As in "The function is ...". */
  readonly title: string;
  /** What a function is that none of our runtimes starts, if not "an image". Such a one does not run here. */
  readonly unhosted?: string;
  /** How it runs otherwise than in its image, in sentences. It may throw one. */
  limits?(node: FunctionNode): string[];
}

export const LANGUAGES: Readonly<Record<RuntimeKind, LocalLanguage>> = {
  node: { title: 'Node', limits: (node) => versionLimit(node, 'node') },
  python: { title: 'Python', limits: (node) => versionLimit(node, 'python') },
  go: { title: 'Go' },
  server: { title: 'a server of its own' },
  exec: { title: 'a command' },
  shell: { title: 'a shell script', unhosted: 'a script in an image' },
  image: { title: 'a prebuilt image' },
};

/** What stands in on this machine for the image that one of our runtimes starts in. */
interface LocalHost {
  prepare(node: FunctionNode, workspace: Workspace): PreparedHost;
}

interface PreparedHost {
  readonly interpreter: string;
  /** A node_modules folder that the code may import from. */
  readonly packages?: string;
  /** A folder that comes first on PATH. */
  readonly programs?: string;
}

const HOSTS: Readonly<Record<Host, LocalHost>> = {
  node: {
    // An image of the user's own may hold packages, for which the project's then stand in. The stock one has none.
    prepare: (node, workspace) => ({
      interpreter: interpreterFor('node').path,
      programs: node.runtime === 'python' ? dirname(pythonFor(node, workspace)) : undefined,
      packages: node.runtime === 'node' && !isStock(node, 'node') ? nearestPackages(process.cwd()) : undefined,
    }),
  },
  python: { prepare: (node, workspace) => ({ interpreter: pythonFor(node, workspace) }) },
};

/** The runtime that a function's container starts, which need not be in the language of its code. */
export function hostOf({ pod }: FunctionNode): LocalHost {
  const isPython = pod.containers[0].command?.includes(`${RUNTIME_DIR}/${PodProgram.python.main}`);
  return HOSTS[isPython ? 'python' : 'node'];
}

/** The stock image has no packages, so those of this machine must not be found. */
function pythonFor(node: FunctionNode, workspace: Workspace): string {
  return isStock(node, 'python') ? barePython(workspace) : interpreterFor('python').path;
}

function isStock({ pod }: FunctionNode, image: string): boolean {
  return new RegExp(`(^|/)${image}[:@]`).test(pod.containers[0].image);
}

function nearestPackages(folder: string): string | undefined {
  const packages = join(folder, 'node_modules');
  return existsSync(packages) ? packages : dirname(folder) === folder ? undefined : nearestPackages(dirname(folder));
}

function versionLimit({ pod, config }: FunctionNode, language: Host): string[] {
  const wanted = config?.languageVersion ?? languageVersionOf(pod.containers[0].image);
  const { version } = interpreterFor(language);
  if (wanted === undefined || wanted === version) return [];
  return [`Functions for ${LANGUAGES[language].title} ${wanted} run on this machine's ${version}.`];
}
