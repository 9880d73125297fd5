import { decode, encode, SourceMapSegment } from '@jridgewell/sourcemap-codec';
import { build, describeMessage } from './esbuild';
import { InputError } from '../../core/checks/checker';

export interface MappedCode {
  readonly code: string;
  readonly sourceMap: string;
}

interface MinifyOptions {
  readonly folder: string;
  readonly file: string;
  readonly format: 'cjs' | 'esm';
  readonly target: string;
}

/** Node prints the whole line at which a process dies. */
const LINE_LIMIT = 1000;

/** A second pass, as `relocate` needs the comments that minifying removes. Functions and classes keep their names. */
export function minify({ code, sourceMap }: MappedCode, { folder, file, format, target }: MinifyOptions): MappedCode {
  const inlined = `//# sourceMappingURL=data:application/json;base64,${Buffer.from(sourceMap).toString('base64')}\n`;
  const result = build({
    stdin: { contents: code.replace(/\/\/# sourceMappingURL=\S+\s*$/, inlined), resolveDir: folder, sourcefile: file },
    absWorkingDir: folder,
    outfile: file,
    platform: 'node',
    format,
    target,
    minify: true,
    keepNames: true,
    lineLimit: LINE_LIMIT,
    sourcemap: 'linked',
    sourcesContent: false,
    tsconfigRaw: {},
  });
  if (Array.isArray(result)) {
    throw new InputError(`The bundle cannot be minified: ${describeMessage(result[0])}. Remove \`minify\`.`);
  }
  const output = (suffix: string): string => result.outputFiles.find(({ path }) => path.endsWith(suffix))!.text;
  return { code: output(file), sourceMap: withoutPackageLines(output(`${file}.map`)) };
}

/** A whole map is as large as the code. This one gives the line in the user's own files, and only the file in a package. */
function withoutPackageLines(sourceMap: string): string {
  const { version, sources, mappings } = JSON.parse(sourceMap) as {
    version: number;
    sources: string[];
    mappings: string;
  };
  const isPackage = sources.map((source) => source.includes('node_modules/'));
  let previous: number | undefined;
  const lines = decode(mappings).map((segments) =>
    segments.flatMap(([column, source, line = 0, sourceColumn = 0]): SourceMapSegment[] => {
      const continues = source === previous;
      previous = source;
      if (source === undefined) return [[column]];
      if (!isPackage[source]) return [[column, source, line, sourceColumn]];
      return continues ? [] : [[column, source, 0, 0]];
    }),
  );
  return JSON.stringify({ version, sources, names: [], mappings: encode(lines) });
}
