import { PYTHON } from './program';
import { type Files, Pod } from '../../runtime/support/pod';

afterEach(Pod.stopAll);

const returning = (imports: string, value: string): string =>
  `${imports}\ndef handler(event, context): return [${value}]`;
const serve = (entry: string, code: Files) => new Pod({ ...PYTHON, code, entry }).ready();

test.each<[string, string, Files]>([
  [
    'a module beside the entry does not hide the library that it is named after',
    'shop/main.py',
    {
      'shop/__init__.py': '',
      'shop/main.py': returning('from shop.tasks import VALUE', 'VALUE'),
      'shop/tasks.py': 'from tasks import VALUE',
      'site-packages/tasks.py': 'VALUE = 7',
    },
  ],
  [
    'a module beside the entry is found by its bare name, if no library has that',
    'shop/main.py',
    { 'shop/__init__.py': '', 'shop/main.py': returning('import near', 'near.VALUE'), 'shop/near.py': 'VALUE = 7' },
  ],
  [
    "a script's neighbour comes before a library",
    'tools/main.py',
    {
      'tools/main.py': returning('import near', 'near.VALUE'),
      'tools/near.py': 'VALUE = 7',
      'site-packages/near.py': '',
    },
  ],
  [
    'a package in src/ is loaded once, however it is imported',
    'src/shop/main.py',
    {
      'pyproject.toml': '[build-system]',
      'src/shop/__init__.py': '',
      'src/shop/state.py': 'VALUE = 0',
      'src/shop/main.py': returning('from . import state\nimport shop.state\nstate.VALUE = 7', 'shop.state.VALUE'),
    },
  ],
  [
    "a package named test is the code's own",
    'main.py',
    {
      'main.py': returning('from test import daily', 'daily.VALUE'),
      'test/__init__.py': '',
      'test/daily.py': 'VALUE = 7',
    },
  ],
  [
    "a package's .pth file adds folders and runs imports",
    'main.py',
    {
      'main.py': returning('import inner, sys', 'inner.VALUE + sys.hooked'),
      'site-packages/a.pth': 'deep\nimport sys; sys.hooked = 4',
      'site-packages/deep/inner.py': 'VALUE = 3',
    },
  ],
])('%s', async (_, entry, code) => {
  expect((await (await serve(entry, code)).internal.call()).json).toEqual([7]);
});

test('a package that the standard library hides gets a warning, and a folder of data none', async () => {
  const pod = await serve('main.py', { 'main.py': returning('', ''), 'statistics/__init__.py': '', 'html/a.html': '' });
  expect(pod.lines.filter(({ level }) => level === 'warn').map(({ message }) => message)).toEqual([
    expect.stringMatching(/"import statistics".*Rename the folder/),
  ]);
});

// The stock image has no .pyc files, so every start compiles each module that is imported.
test('a first call loads none of the large modules that it does not need', async () => {
  const large = JSON.stringify(['email', 'http.client', 'decimal', 'uuid', 'tempfile', 'gzip']);
  const pod = await new Pod({
    ...PYTHON,
    command: [...PYTHON.command, '-S'],
    code: { 'main.py': returning('import sys', `name for name in ${large} if name in sys.modules`) },
    entry: 'main.py',
  }).ready();
  const { json, headers } = await pod.internal.call();
  expect(json).toEqual([]);
  expect(new Date(headers.date!).toUTCString()).toBe(headers.date);
});
