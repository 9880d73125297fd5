import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { GoPackage, Toolchain } from './toolchain';
import { GoPlatform, localGoPlatform, needsCgo } from '../../../../rules/go';
import { isInside } from '../../../../rules/paths';
import { InputError } from '../../../core/checks/checker';

/** The packages of a program that are no part of Go and of no downloaded module: the user's own, and vendored ones. */
export interface LocalPackages {
  /** The one that was asked for, as the first platform has it. */
  readonly root: GoPackage;
  /** A package is here once for each platform that was listed. */
  readonly shipped: readonly GoPackage[];
  /** As this machine's platform has them, if that may differ. */
  readonly onThisMachine: readonly GoPackage[];
}

const NOT_DOWNLOADED = 'GOPROXY=off';
const IMPORTS_C = /^\s*(import\s+)?"C"\s*(\/\/.*)?$/m;
const ASKS_FOR_CGO = /^\/\/go:build .*\bcgo\b/m;
/** Without cgo these compile to a stub, which fails only when it is used. */
const CGO_STUBS = ['github.com/mattn/go-sqlite3', 'gorm.io/driver/sqlite'];

/** Gives the same whether or not the modules are downloaded. @param args End with the package. */
export function listPackages(go: Toolchain, args: readonly string[], platforms: readonly GoPlatform[]): LocalPackages {
  const isLocal = ({ Standard, Dir }: GoPackage): boolean => !Standard && !!Dir && !isInside(go.moduleCache, Dir);
  const listFor = (platform: GoPlatform): GoPackage[] => {
    const all = go.list(args, platform);
    const local = all.filter(isLocal);
    const cgo = packagesWithCgo(local, () => go.list(args, platform, true));
    if (cgo.length > 0) throw new InputError(needsCgo(cgo));
    checkNoErrors(all, go);
    return local;
  };
  const [first, ...others] = platforms;
  const packages = listFor(first);
  const root = packages.at(-1)!;
  // Another platform can add only a file that this one ignores.
  const mayDiffer = packages.some((one) => one.IgnoredGoFiles ?? one.IgnoredOtherFiles);
  if (!mayDiffer) return { root, shipped: packages, onThisMachine: [] };
  const here = localGoPlatform();
  const isListed = platforms.some(({ os, architecture }) => os === here.os && architecture === here.architecture);
  return {
    root,
    shipped: [...packages, ...others.flatMap(listFor)],
    onThisMachine: isListed ? [] : go.list(args, here).filter(isLocal),
  };
}

/** A vendored package has no folder of its module. */
export function isVendored({ Module }: GoPackage): boolean {
  return Module !== undefined && Module.Dir === undefined;
}

function checkNoErrors(packages: readonly GoPackage[], { folder, goMod }: Toolchain): void {
  const errors = packages.flatMap(({ Error: error }) => (error && !error.Err.includes(NOT_DOWNLOADED) ? error : []));
  if (errors.length === 0) return;
  const lines = new Set(errors.map(({ Pos, Err }) => (Pos ? `${Pos}: ${Err}` : Err).trim()));
  const lacksModule = goMod === undefined && errors.some(({ Err }) => /provides package|providing package/.test(Err));
  const advice = lacksModule ? ['To use other modules, put the code in a folder and run `go mod init` there.'] : [];
  throw new InputError([`Go cannot load the package in ${folder}:`, ...lines, ...advice].join('\n'));
}

/** Without cgo, Go leaves out a file that imports "C" and says nothing. A build constraint shows that this is meant. */
function packagesWithCgo(local: readonly GoPackage[], listWithCgo: () => GoPackage[]): string[] {
  const own = local.filter((one) => !isVendored(one));
  const stubs = CGO_STUBS.filter((path) => own.some(({ Imports }) => Imports?.includes(path)));
  const insists = ({ Dir }: GoPackage, files: readonly string[] = []): boolean =>
    files
      .map((file) => readFileSync(join(Dir!, file), 'utf8'))
      .some((text) => IMPORTS_C.test(text) && !ASKS_FOR_CGO.test(text));
  const suspects = own.filter((one) => insists(one, one.IgnoredGoFiles));
  if (suspects.length === 0) return stubs;
  const guilty = listWithCgo().filter((one) => {
    const without = suspects.find(({ Dir }) => Dir === one.Dir);
    const hasFallback = without?.GoFiles?.some((file) => !one.GoFiles?.includes(file));
    return without !== undefined && !hasFallback && insists(one, one.CgoFiles);
  });
  return [...stubs, ...guilty.map(({ Dir, CgoFiles }) => join(Dir!, CgoFiles![0]))];
}
