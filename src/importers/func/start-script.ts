import { posix } from 'node:path';
import { decodeText } from '../../rules/text';
import { SourceFiles } from '../source/files';

/** What `npm start` runs, which is how func's images start a Node function. */
export interface StartScript {
  /** Where the source of the module that it serves may be. Empty if it serves none. */
  readonly entries: readonly string[];
  /** Whether it has variables, flags or other commands, which may change what the function does. */
  readonly doesMore: boolean;
}

const RUNTIME = /(^|\/)faas-js-runtime(@[^/]*|\/bin\/cli(\.js)?)?$/;
/** The templates of func have these, and they only set up the server. */
const SERVER_SETTING = /^(npx|node|FUNC_(LOG_LEVEL|PORT)=.*|--(log-?level|port)(=.*)?)$/i;
const FLAG_WITH_VALUE = /^--(log-?level|port|body-?limit)$/i;

export function readStartScript({ contents }: SourceFiles): StartScript | undefined {
  const command = parse(contents.get('package.json'))?.scripts?.start;
  if (typeof command !== 'string') return undefined;
  const words = command
    .trim()
    .split(/\s+/)
    .map((word) => word.replace(/^(["'])(.*)\1$/, '$2'))
    .filter((_, index, all) => !FLAG_WITH_VALUE.test(all[index - 1] ?? ''));
  const runtime = words.findIndex((word) => RUNTIME.test(word));
  const file = runtime < 0 ? undefined : words.slice(runtime + 1).find((word) => !word.startsWith('-'));
  return {
    entries: file === undefined ? [] : sourcesOf(posix.normalize(file), contents),
    doesMore: words.some((word, index) => index !== runtime && word !== file && !SERVER_SETTING.test(word)),
  };
}

/** A TypeScript function starts from what tsc wrote into a folder such as build/, which may be out of date. */
function sourcesOf(file: string, contents: ReadonlyMap<string, Buffer>): string[] {
  const [, stem] = /^(?:build|dist|lib|out)\/(.+?)(?:\.js)?$/.exec(file) ?? [];
  const compiledFrom = stem !== undefined && contents.has('tsconfig.json') ? [`src/${stem}.ts`, `${stem}.ts`] : [];
  const main = posix.normalize(`${file}/`) === './' && parse(contents.get('package.json'))?.main;
  return [...compiledFrom, typeof main === 'string' ? main : file];
}

/** A package.json that is damaged is reported when its dependencies are read. */
function parse(manifest: Buffer | undefined): { main?: unknown; scripts?: { start?: unknown } } | undefined {
  try {
    return manifest && JSON.parse(decodeText(manifest, 'package.json', Error));
  } catch {
    return undefined;
  }
}
