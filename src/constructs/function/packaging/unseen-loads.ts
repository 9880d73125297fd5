// esbuild follows only `import` and the global `require`, and only when they are given a literal.
// Every other way to load code is still in its output, where this file looks for it.

/** What one file of a bundle does that the bundler could not follow. */
export interface UnseenLoads {
  /** The names that it loads with a `require` of its own, or resolves. */
  readonly specifiers: readonly string[];
  readonly computesNames: boolean;
  /** Whether it starts a worker or a process from a file near it. */
  readonly startsThread: boolean;
  /** Whether it asks for the folder that it is in, as code does to find the files there. */
  readonly usesFolder: boolean;
  /** Its strings that could name a package or a module. */
  readonly names: () => string[];
}

const STRING = String.raw`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|` + '`(?:[^`\\\\]|\\\\.)*`';
/** esbuild numbers a `require` that is a variable or a parameter, as in a UMD wrapper. */
const LOADER = String.raw`(?:__require|require\d*|import)(?:\.resolve)?|__fn_meta__\.resolve`;
const MADE_LOADER = String.raw`createRequire\d*\)?\([^()]*\)(?:\.resolve)?`;
const STARTS_THREAD = /\bnew (?:[\w$]+\.)?Worker\d*\(|\bfork\d*\)?\(/;
const COMMENT = /(?<=^|[\s(])\/\*[\s*!][^]*?\*\/|^\s*\/\/.*/gm;
const LOCATION = /\b__fn_(dirname|filename|url|meta)__\b/;
/** How code gets from its own file to those beside it. */
const FINDS_NEIGHBOURS = /__fn_dirname__|\bdirname\b|new URL\d*\(|\.resolve\("\.|fileURLToPath/;
/** A script also needs its own path to make a `require`, and to learn whether it was run or imported. */
const READS_NOTHING = /createRequire|process\.argv\[1\]/;
const NAME = /(?<=["`])[\w@./-]+(?=["`$])/g;

/** @param code What the bundle holds of the file. */
export function findUnseenLoads(code: string): UnseenLoads {
  // A comment among a call's arguments spreads the call over several lines.
  const tidy = code.replace(COMMENT, '').replace(/\(\s+("[^"\n]*")\s+\)/g, '($1)');
  const lines = tidy.split('\n');
  const loads = loadsIn(lines);
  const located = lines.filter((line) => LOCATION.test(line));
  return {
    // What esbuild saw and left is not installed, and fails in the same way without a bundle.
    specifiers: loads.flatMap(({ loader, specifier }) =>
      /^(__require|require|import)$/.test(loader) ? [] : (specifier ?? []),
    ),
    // A numbered `require` with a computed name is a bundle's own, as in browserify's output.
    computesNames: loads.some(
      ({ loader, specifier }) =>
        specifier === undefined && (!/^require\d/.test(loader) || tidy.includes('createRequire')),
    ),
    startsThread: located.length > 0 && STARTS_THREAD.test(tidy),
    usesFolder: located.some((line) => FINDS_NEIGHBOURS.test(line) && !READS_NOTHING.test(line)),
    // esbuild names a module's wrapper by its path.
    names: () => tidy.match(NAME)?.filter((name) => !name.includes('node_modules/')) ?? [],
  };
}

/** A load with a computed name has no `specifier`. */
function loadsIn(lines: readonly string[]): Array<{ loader: string; specifier?: string }> {
  const made = lines.flatMap(
    (line) => /([\w$]+) = \(?(?:0, )?[\w$.]*createRequire\d*\)?\([^()]*\);/.exec(line)?.[1] ?? [],
  );
  const named = [LOADER, ...made.map((name) => `${name.replaceAll('$', '\\$')}(?:\\.resolve)?`)].join('|');
  // A string is matched too, so that what is inside it is not. A method that is named like a loader is no call.
  // esbuild writes no single quotes, so a call that has them is text in a template.
  const call = new RegExp(
    String.raw`${STRING}|((?<![\w$.]|function )(?:${named})|${MADE_LOADER})\((?![)']|[\w, ]*\) \{)(?:"([^"\\]*)"[,)])?`,
    'g',
  );
  return lines
    .filter((line) => /[rR]equire|import\(|resolve\(/.test(line) || made.some((name) => line.includes(name)))
    .flatMap((line) => [...line.matchAll(call)])
    .flatMap(([, loader, specifier]) => (loader === undefined ? [] : { loader, specifier }));
}
