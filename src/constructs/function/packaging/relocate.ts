import { posix, resolve } from 'node:path';
import { packageNameOf, packageRootOf } from './native-packages';
import { readPackageJson } from './npm/project';
import { placeOfWorkspace, workspaceOf } from './workspace-data';

// esbuild's synchronous API takes no plugins, so two things are put right in its output:
// each source file keeps its own `__dirname`, and no path depends on where packages are installed.

export const LOCATION_PLACEHOLDERS = {
  __dirname: '__fn_dirname__',
  __filename: '__fn_filename__',
  'import.meta.dirname': '__fn_dirname__',
  'import.meta.filename': '__fn_filename__',
  'import.meta.url': '__fn_url__',
  'import.meta': '__fn_meta__',
};

/** Needs `__fnRoot` to be the bundle's folder. */
export const LOCATION_HELPERS =
  'const __fnPath = (path) => require("node:path").resolve(__fnRoot, path);\n' +
  'const __fnUrl = (path) => require("node:url").pathToFileURL(__fnPath(path)).href;';

/** Only for a bundle that uses all of `import.meta`. As a declaration, it can stand at the end. */
const META_HELPER =
  'function __fnMeta(path) { const url = __fnUrl(path), { createRequire, isBuiltin } = require("node:module"); ' +
  'return (__fnMeta[url] ??= { url, filename: __fnPath(path), dirname: __fnPath(`${path}/..`), resolve: (name) => ' +
  'isBuiltin(name) ? name.replace(/^(node:)?/, "node:") : /^[./]|:/.test(name) ? new URL(name, url).href : ' +
  '__fnUrl(createRequire(url).resolve(name)) }); }';
const HELPER_OF = { dirname: '__fnPath', filename: '__fnPath', url: '__fnUrl', meta: '__fnMeta' };

/** The same for a package that is hoisted, nested or linked from a store. */
export function portablePath(path: string): string {
  const start = path.lastIndexOf('node_modules/');
  return start < 0 ? path : path.slice(start);
}

/**
 * Where a bundled file believes that it is, and so where the files that it reads must be.
 * Each version of a package has a place of its own, apart from the packages that are on disk as a whole.
 *
 * @param path Relative to `folder`.
 */
export function placeInPod(folder: string, path: string): string {
  const root = packageRootOf(path);
  if (root === undefined) {
    const workspace = workspaceOf(folder, path);
    return workspace === undefined ? path : placeOfWorkspace(workspace) + path.slice(workspace.length);
  }
  const release = `${packageNameOf(root)}@${readPackageJson(resolve(folder, root))?.version}`;
  return `.bundled/${release.replace(/[^\w@.-]/g, '+')}/${portablePath(path)}`;
}

export interface Relocated {
  readonly code: string;
  readonly sourceMap: string;
  /** The folders of the source files that ask where they are, in the pod. */
  readonly folders: ReadonlySet<string>;
}

/** Keeps every line in its place, so the source map still holds. */
export function relocate(bundle: string, sourceMap: string, folder: string, inputs: readonly string[]): Relocated {
  const map = JSON.parse(sourceMap) as { sources: string[]; mappings: string };
  const mappings = map.mappings.split(';');
  const sources = new Set(inputs);
  const folders = new Set<string>();
  let file = '';

  const lines = bundle.split('\n').map((line, index) => {
    // esbuild heads each file's code with its path, and repeats it as the name of the file's wrapper.
    if (line.startsWith('// ') && sources.has(line.slice(3))) {
      file = line.slice(3);
      return `// ${portablePath(file)}`;
    }
    const wrapper = /^( {2}(?:async )?)"([^"]+)"(\(.*)$/.exec(line);
    if (wrapper !== null && sources.has(wrapper[2])) {
      mappings[index] &&= withoutColumns(mappings[index]);
      return `${wrapper[1]}"${portablePath(wrapper[2])}"${wrapper[3]}`;
    }
    return line.replace(/\b__fn_(dirname|filename|url|meta)__\b/g, (_, what: keyof typeof HELPER_OF) => {
      const place = placeInPod(folder, file);
      folders.add(posix.dirname(place));
      return `${HELPER_OF[what]}(${JSON.stringify(what === 'dirname' ? posix.dirname(place) : place)})`;
    });
  });
  if (bundle.includes('__fn_meta__')) {
    lines.splice(lines.map((line) => line.startsWith('//# sourceMappingURL=')).lastIndexOf(true), 0, META_HELPER);
  }
  return {
    code: lines.join('\n'),
    sourceMap: JSON.stringify({ ...map, sources: map.sources.map(portablePath), mappings: mappings.join(';') }),
    folders,
  };
}

/** A wrapper's columns depend on the length of its path. Each segment starts with its column, as a base64 VLQ, where "A" is 0. */
function withoutColumns(segments: string): string {
  return segments.replace(/(^|,)[g-z0-9+/]*[A-Za-f]/g, '$1A');
}
