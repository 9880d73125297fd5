import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ROOT } from './run';

/** Every page of the manual. */
export const MANUAL = [
  'README.md',
  ...readdirSync(join(ROOT, 'docs')).flatMap((name) => (name.endsWith('.md') ? `docs/${name}` : [])),
];

export function blocksOf(page: string): { language: string; code: string }[] {
  const text = readFileSync(join(ROOT, page), 'utf8');
  return [...text.matchAll(/^```(\w*)\n(.*?)^```/gms)].map(([, language, code]) => ({ language, code }));
}

export function codeBlocks(page: string, language: string): string[] {
  return blocksOf(page).flatMap((block) => (block.language === language ? block.code : []));
}

/** The samples of one language on every page of the manual. */
export function samplesOf(language: string): { page: string; code: string }[] {
  return MANUAL.flatMap((page) => codeBlocks(page, language).map((code) => ({ page, code })));
}

/** Whether a sample is a whole file, which its first line names. */
export function isFile(code: string): boolean {
  return /^(\/\/|#) \S+\.\w+\n/.test(code);
}

/** The name that a sample has in its first line. */
export function fileNameOf(code: string): string {
  return /^(?:\/\/|#) (.+)/.exec(code)![1];
}

/** The samples of a page that start with a file's name. */
export function filesOf(page: string): Record<string, string> {
  return Object.fromEntries(blocksOf(page).flatMap(({ code }) => (isFile(code) ? [[fileNameOf(code), code]] : [])));
}

export function readmeApp(): Record<string, string> {
  return filesOf('README.md');
}

/** The links of these pages that lead to no file below `root`, or to no heading in it. */
export function brokenLinks(root: string, pages: readonly string[]): string[] {
  const anchorsOf = (path: string) =>
    [...readFileSync(path, 'utf8').matchAll(/^#+ (.+)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  return pages.flatMap((page) =>
    [...readFileSync(join(root, page), 'utf8').matchAll(/\]\((?! *https:)([^)#]*)(?:#([^)]+))?\)/g)]
      .filter(([, file, anchor]) => {
        const path = file === '' ? join(root, page) : join(root, dirname(page), file);
        return !existsSync(path) || (anchor !== undefined && !anchorsOf(path).includes(anchor));
      })
      .map(([link]) => `${page}: ${link}`),
  );
}
