// An init container on the Node image. It copies Node and its libraries to where an image with no Node can run them.
import { chmodSync, copyFileSync, rmSync } from 'node:fs';
import { basename, isAbsolute, join } from 'node:path';
import { NODE_COPY } from '../../contract/child';

const LOADER = /^ld-(linux|musl)/;

const [folder = NODE_COPY.folder] = process.argv.slice(2);
const { sharedObjects } = process.report.getReport() as { sharedObjects: string[] };
const libraries = sharedObjects.filter((path) => isAbsolute(path));
const loader = libraries.find((path) => LOADER.test(basename(path)));
if (loader === undefined) {
  throw new Error("This Node has no dynamic loader to copy. Set the Cluster's nodeImage to a stock Node image.");
}

function copy(path: string, name: string): void {
  const target = join(folder, name);
  // The volume outlives a restart of the pod's sandbox, after which this runs again.
  rmSync(target, { force: true });
  copyFileSync(path, target);
  chmodSync(target, 0o555);
}

copy(process.execPath, NODE_COPY.node);
for (const path of libraries) copy(path, path === loader ? NODE_COPY.loader : basename(path));
