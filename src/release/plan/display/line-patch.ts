import { structuredPatch } from 'diff';

/** Beyond this, finding the shortest diff takes long and nobody reads it. */
const MAX_CHANGED_LINES = 2000;

/**
 * The hunks of a unified diff, unless too much differs.
 * @param show Gives the text to print for each version, line for line. A change that it hides still has its hunk.
 */
export function linePatch(before: string, after: string, show = (text: string): string => text): string | undefined {
  const patch = structuredPatch('', '', before, after, '', '', { context: 3, maxEditLength: MAX_CHANGED_LINES });
  if (!patch) return undefined;
  const [oldShown, newShown] = [before, after].map((text) => show(text).split('\n'));
  return patch.hunks
    .flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => {
      let [oldIndex, newIndex] = [oldStart - 1, newStart - 1];
      const shown = (line: string): string => {
        if (line.startsWith('-')) return `-${oldShown[oldIndex++]}`;
        if (line.startsWith('+')) return `+${newShown[newIndex++]}`;
        if (!line.startsWith(' ')) return line;
        // A line that stays may be hidden in only one version.
        return [` ${oldShown[oldIndex++]}`, ` ${newShown[newIndex++]}`].find((text) => text !== line) ?? line;
      };
      return [`@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@`, ...lines.map(shown)];
    })
    .join('\n');
}

function range(start: number, lines: number): string {
  return `${lines === 0 ? start - 1 : start},${lines}`;
}
