/** The input that each line of a bundle came from, or '' for esbuild's own. It heads each file's code with its path. */
export function sourcesOfLines(lines: readonly string[], inputs: readonly string[]): string[] {
  const headings = new Set(inputs.map((input) => `// ${input}`));
  let file = '';
  return lines.map((line) => (file = headings.has(line) ? line.slice('// '.length) : file));
}

/** What a bundle holds of each input, without the heading. */
export function codeByInput(bundle: string, inputs: readonly string[]): Map<string, string> {
  const code = new Map<string, string[]>(inputs.map((file) => [file, []]));
  const lines = bundle.split('\n');
  sourcesOfLines(lines, inputs).forEach((file, index) => {
    if (lines[index] !== `// ${file}`) code.get(file)?.push(lines[index]);
  });
  return new Map([...code].map(([file, own]) => [file, own.join('\n')]));
}
