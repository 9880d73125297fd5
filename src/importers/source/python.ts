import { Field } from '../input/field';
import { decodeText } from '../input/yaml';

const REQUIREMENTS = 'requirements.txt';
const PINNED = /^[\w.-]+\s*(\[[^\]]*\])?\s*===?\s*[\w.!+-]+(\s|;|$)/;
/** What served or tested a handler on its old platform. The adapters take their place. */
const NOT_NEEDED = /^(parliament-functions|func-python|pytest(-.*)?|tox|flake8|black|waitress|gunicorn|hypercorn)$/i;

/** The adapters have stand-ins for these. */
const STOOD_IN = /^(flask|bottle|cloudevents)$/i;

/**
 * Reports the packages that a handler needs, and gives the files to exclude. Synth would download a folder's
 * requirements, and stop at one that is unpinned, native or missing from the list. Only pip can tell, so the user opts in.
 */
export function holdBackRequirements(contents: ReadonlyMap<string, Buffer>, origin: Field): string[] {
  const textOf = (path: string): string => decodeText(contents.get(path) ?? Buffer.alloc(0));
  const listed = textOf(REQUIREMENTS)
    .split('\n')
    .map((line) => line.replace(/(^|\s)#.*/, '').trim())
    .filter((line) => line !== '');
  const declared = /^dependencies\s*=\s*\[((?:"[^"]*"|'[^']*'|[^\]"'])*)\]/m.exec(textOf('pyproject.toml'))?.[1] ?? '';
  const requirements =
    listed.length > 0 ? listed : [...declared.matchAll(/"([^"]*)"|'([^']*)'/g)].map((match) => match[1] ?? match[2]);

  for (const name of requirements.map(nameOf).filter((candidate) => STOOD_IN.test(candidate))) {
    origin.guess(`${name} is not shipped: a stand-in has its common parts. Leave it out of ${REQUIREMENTS}.`, 'code');
  }
  const needed = requirements.filter(
    (line) => !line.startsWith('--') && ![NOT_NEEDED, STOOD_IN].some((pattern) => pattern.test(nameOf(line))),
  );
  if (needed.length > 0) {
    const names = [...new Set(needed.map(nameOf))];
    const shown = names.length > 6 ? `${names.slice(0, 5).join(', ')} and ${names.length - 5} more` : names.join(', ');
    const steps = [
      ...(listed.length > 0 && needed.every((line) => PINNED.test(line))
        ? []
        : [`pin them in ${REQUIREMENTS} with pip-compile`]),
      ...(listed.length > 0 ? [`take ${REQUIREMENTS} out of \`exclude\``] : []),
    ];
    origin.supply(
      `The code needs ${shown}, not shipped yet. If they are pure Python, ${steps.join(' and ')}. ` +
        'If not, install them in a base image for Runtime.python().',
      'code',
    );
  }
  return listed.length > 0 ? [REQUIREMENTS] : [];
}

function nameOf(requirement: string): string {
  return /^[A-Za-z0-9][\w.-]*(?=$|[\s[<>=!~;@])/.exec(requirement)?.[0] ?? 'a package from an address or a file';
}
