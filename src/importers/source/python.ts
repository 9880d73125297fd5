import { tracePythonImports } from './python-imports';
import { reportGaps, standInsFor } from './python-stand-ins';
import { Field } from '../input/field';
import { sourceText } from '../input/yaml';
import { HandlerStyle } from '../model';

type Contents = ReadonlyMap<string, Buffer>;

const REQUIREMENTS = 'requirements.txt';
/** Synth would ship what these list, which on the old platforms includes servers and test tools. */
const PROJECT_FILES = ['pyproject.toml', 'uv.lock', 'poetry.lock', 'pylock.toml'];
const PINNED = /^[\w.-]+\s*(\[[^\]]*\])?\s*===?\s*[\w.!+-]+(\s|;|$)/;
/** What pip-compile, uv and Poetry leave in a list that has the packages' own needs too. */
const COMPILED = /#\s+via\b|--hash=/;
/** What served or tested a handler on its old platform. The adapters take their place. */
const NOT_NEEDED = /^(parliament-functions|func-python|pytest(-.*)?|tox|flake8|black|waitress|gunicorn|hypercorn)$/i;
/** The common packages that have native code, or are too large for a ConfigMap. */
const HEAVY =
  /^(numpy|pandas|scipy|matplotlib|scikit-\w+|torch\w*|tensorflow|opencv-.*|pillow|lxml|cryptography|cffi|bcrypt|pycryptodomex?|psycopg(2|2?-binary)|mysqlclient|pymongo|asyncpg|grpcio|confluent-kafka|pydantic-core|rpds-py|orjson|pyyaml|markupsafe|greenlet|gevent|aiohttp|regex|boto3|botocore)$/i;
const TEST_FILE = /(^|\/)(tests?\/|test_)|_test\.py$/;

/**
 * Reports the packages that a handler needs and does not get, and gives the files to exclude and the packages that take an image.
 * A requirement that is unpinned or missing from the list stops the whole app. So a list is left on only if a tool compiled it.
 * Pins alone do not show that it is complete.
 */
export function settleRequirements(
  contents: Contents,
  entry: string,
  style: HandlerStyle,
  origin: Field,
): { exclude: string[]; native: string[] } {
  const text = textOf(contents, REQUIREMENTS, origin);
  const listed = text
    .split('\n')
    .map((line) => line.replace(/(^|\s)#.*/, '').trim())
    .filter((line) => line !== '');
  const requirements = (listed.length > 0 ? listed : declaredIn(contents, origin)).filter(
    (line) => !line.startsWith('--'),
  );
  const standIns = standInsFor(style, contents.get(entry)?.toString() ?? '');
  const isStoodIn = (name: string): boolean => standIns.includes(name.toLowerCase());
  const needed = requirements.filter((line) => !NOT_NEEDED.test(nameOf(line)) && !isStoodIn(nameOf(line)));
  const names = [...new Set(needed.map(nameOf))];
  const heavy = names.filter((name) => HEAVY.test(name.replaceAll('_', '-')));
  const isPinned = listed.length > 0 && needed.every((line) => PINNED.test(line));

  const { packages, code } = tracePythonImports(contents, entry);
  for (const name of standIns) reportGaps(name, packages.get(name) ?? [], code, origin);
  const unlisted = [...packages.keys()].filter((name) => !isStoodIn(name));
  if (names.length === 0 && unlisted.length > 0) {
    origin.supply(
      `The code imports ${shown(unlisted)}, which Python 3.13 does not have and no ${REQUIREMENTS} lists. ` +
        "Pin what it needs there. A package with native code also needs the cluster's `imageRepository`.",
      'code',
    );
  }

  const project = PROJECT_FILES.filter((name) => contents.has(name));
  if (isPinned && COMPILED.test(text) && needed.length === requirements.length) {
    return { exclude: project, native: heavy };
  }

  for (const name of requirements.map(nameOf).filter(isStoodIn)) {
    origin.guess(`${name} is not shipped: a stand-in has its common parts. Leave it out of ${REQUIREMENTS}.`, 'code');
  }
  if (names.length > 0) {
    const steps = [
      ...(isPinned ? [] : [`pin them in ${REQUIREMENTS} with pip-compile`]),
      ...(listed.length > 0 ? [`take ${REQUIREMENTS} out of \`exclude\``] : []),
    ];
    origin.supply(`The code needs ${shown(names)}, not shipped yet. To ship them, ${steps.join(' and ')}.`, 'code');
  }
  return { exclude: [...(listed.length > 0 ? [REQUIREMENTS] : []), ...project], native: heavy };
}

/** The dependencies of a pyproject.toml, less those that only tests use, which func's template lists among them. */
function declaredIn(contents: Contents, origin: Field): string[] {
  const manifest = textOf(contents, 'pyproject.toml', origin);
  const list = /^dependencies\s*=\s*\[((?:"[^"]*"|'[^']*'|[^\]"'])*)\]/m.exec(manifest)?.[1] ?? '';
  return [...list.matchAll(/"([^"]*)"|'([^']*)'/g)]
    .map((match) => match[1] ?? match[2])
    .filter((requirement) => {
      const users = [...contents].filter(([path, code]) => path.endsWith('.py') && code.includes(nameOf(requirement)));
      return users.length === 0 || !users.every(([path]) => TEST_FILE.test(path));
    });
}

function textOf(contents: Contents, path: string, origin: Field): string {
  return sourceText(contents.get(path) ?? Buffer.alloc(0), `${origin.place.file.path}: its function's ${path}`);
}

function nameOf(requirement: string): string {
  return /^[A-Za-z0-9][\w.-]*(?=$|[\s[<>=!~;@])/.exec(requirement)?.[0] ?? 'a package from an address or a file';
}

function shown(given: readonly string[]): string {
  const names = [...new Set(given)];
  return names.length > 6 ? `${names.slice(0, 5).join(', ')} and ${names.length - 5} more` : names.join(', ');
}
