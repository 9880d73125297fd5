import { readFileSync } from 'node:fs';
import { Plugin, transform } from 'esbuild';

// A change to a pod program rolls every function that uses it. So its bytes must not depend on comments,
// or on where its source files are.

const IMPORT = /^import\s[^;]*?\sfrom\s+'[^']*';/gm;
const PYTHON_TEXT_OR_COMMENT = /("""[\s\S]*?"""|'''[\s\S]*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')|[ \t]*#.*/g;
const PYTHON_LINE = /(?:"""[\s\S]*?"""|'''[\s\S]*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|.)+/g;
const DOCSTRING = /^\s*"""(?:(?!""")[\s\S])*"""$/;

/** esbuild lays modules out in the order of their imports, which the linter sorts by path. This sorts them by name. */
export const importsByName: Plugin = {
  name: 'imports-by-name',
  setup: (bundler) =>
    bundler.onLoad({ filter: /\.ts$/ }, ({ path }) => {
      const source = readFileSync(path, 'utf8').replaceAll('\r\n', '\n');
      const imports = (source.match(IMPORT) ?? []).map((statement) => statement.replace(/\s+/g, ' ')).sort();
      return { contents: `${imports.join('\n')}\n${source.replace(IMPORT, '')}`, loader: 'ts' };
    }),
};

/** Also drops the comments in which esbuild names each source file. The result is readable, for stack traces. */
export async function withoutJavaScriptComments(code: string): Promise<string> {
  const dense = await transform(code, { minifyWhitespace: true, legalComments: 'eof' });
  return (await transform(dense.code)).code;
}

/** For a program that would not fit a ConfigMap. Its names stay, for stack traces. */
export async function withoutWhitespace(code: string): Promise<string> {
  return (await transform(code, { minifyWhitespace: true, lineLimit: 200 })).code;
}

/** Drops comments, docstrings and blank lines, and indents by one space, as the program has to fit a ConfigMap. */
export function withoutPythonComments(source: string): string {
  const code = source.replaceAll('\r\n', '\n').replace(PYTHON_TEXT_OR_COMMENT, (_, text?: string) => text ?? '');
  const lines = (code.match(PYTHON_LINE) ?? []).filter((line) => line.trim() !== '');
  const indentOf = (line: string = ''): number => line.search(/\S|$/);
  const kept = lines.flatMap((line, index) => {
    if (!DOCSTRING.test(line)) return line;
    const isWholeBody = indentOf(lines[index - 1]) < indentOf(line) && indentOf(lines[index + 1]) < indentOf(line);
    return isWholeBody ? `${' '.repeat(indentOf(line))}pass` : [];
  });
  return `${kept.map((line) => line.slice((indentOf(line) * 3) / 4)).join('\n')}\n`;
}
