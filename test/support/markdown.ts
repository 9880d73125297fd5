import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './run';

export function codeBlocks(page: string, language: string): string[] {
  const text = readFileSync(join(ROOT, page), 'utf8');
  return [...text.matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, 'gms'))].map(([, code]) => code);
}

/** The README's app, whose samples each start with their file's name. */
export function readmeApp(): Record<string, string> {
  return Object.fromEntries(codeBlocks('README.md', 'ts').map((code) => [/^\/\/ (.+)/.exec(code)![1], code]));
}
