import { join } from 'node:path';
import { readEnvFile } from '../../src/cli/dev/env-file';
import { secretInEnvFile, SecretSources } from '../../src/cli/secret-sources';
import { folderWith } from '../runner/support/cli';

function secretIn(content: string | Buffer, bareKeys = true) {
  const remarks: string[] = [];
  const path = join(folderWith({ '.env': content }), '.env');
  const values = secretInEnvFile('db', path, { bareKeys }, { info: (message) => void remarks.push(message) });
  return { values: Object.fromEntries([...values].map(([key, value]) => [key, String(value)])), remarks };
}

const FILE = `# A comment
export URL = postgres://a:b@db/shop?ssl=true # another
TOKEN="a#b c"
JSON="{"a": 1}"
EMPTY=
PEM='Zoë
not a line #of its own'
`;

test.each([
  ['UTF-8', FILE],
  ['CRLF and a byte order mark', `\ufeff${FILE.replaceAll('\n', '\r\n')}`],
  ['UTF-16', Buffer.from(`\ufeff${FILE}`, 'utf16le')],
])('with --bare-keys, every bare key is taken from a file in %s', (_, content) => {
  expect(secretIn(content)).toEqual({
    values: {
      URL: 'postgres://a:b@db/shop?ssl=true',
      TOKEN: 'a#b c',
      JSON: '{"a": 1}',
      EMPTY: '',
      PEM: 'Zoë\nnot a line #of its own',
    },
    remarks: [],
  });
});

test("a Secret gets its own lines alone, and never another's", () => {
  const file = 'db.password=one\ndb.tls.key=two\nmail.password=three\nDEBUG=true\npassword=bare';
  expect(secretIn(`${file}\nOTHER=a#b`, false)).toEqual({
    values: { password: 'one', 'tls.key': 'two' },
    remarks: [expect.stringMatching(/^Leaving out mail.password, DEBUG, password\. /)],
  });
  expect(secretIn(file).values).toEqual({ password: 'one', 'tls.key': 'two', DEBUG: 'true' });
  expect(() => secretIn('DEBUG=true', false)).toThrow(/has no line db.KEY=value.* or pass --bare-keys/);
});

test.each([
  [String.raw`KEY='C:\new\reports'`, String.raw`C:\new\reports`],
  [String.raw`KEY=C:\new\reports`, String.raw`C:\new\reports`],
  [String.raw`KEY="C:\temp"`, String.raw`C:\temp`],
  [String.raw`KEY="-----BEGIN A-----\nabc\n-----END A-----\n"`, '-----BEGIN A-----\nabc\n-----END A-----\n'],
  ['KEY="a #4 b" #note', 'a #4 b'],
  ['KEY=a\t## note', 'a'],
  ['KEY=a\nKEY="a"', 'a'],
  ["KEY='${HOME}'", '${HOME}'],
  ['KEY=$2b$10$abc', '$2b$10$abc'],
  ['\n\n  KEY: a  \n\n', 'a'],
])('%j is %j', (content, value) => {
  expect(secretIn(content).values).toEqual({ KEY: value });
});

test('dev gets no value for a key that is in doubt', () => {
  const { values, doubts } = readEnvFile(join(folderWith({ '.env': 'A=1\nB=a #4 b\nC=3\nA=2' }), '.env'));
  expect([values, doubts.map(({ key }) => key)]).toEqual([{ C: '3' }, ['B', 'A']]);
});

test.each<[string | Buffer, RegExp]>([
  ['A="1\n2"\nKEY=hush#hush', /\.env:3: the value of KEY has a #/],
  ['KEY=#hush', /:1: the value of KEY has a #/],
  ['KEY=hush #4 b', /:1: the value of KEY has a #/],
  [String.raw`KEY="C:\new\hush"`, /:1: the value of KEY has a backslash in double quotes.* Use single quotes/],
  [String.raw`KEY="hush\"hush"`, /has a backslash in double quotes/],
  ['KEY=hush\n\nKEY=hush2', /:3: KEY has another value on line 1/],
  ['KEY=hush${USER}', /:1: the value of KEY refers to a variable/],
  ['A=1\nKEY="hush/$A"', /:2: the value of KEY refers to a variable/],
  ['db.key="hush', /:1: the value of db.key starts with a quote/],
  ['KEY=“hush”', /curly quotes/],
  ['KEY=-----BEGIN\nhush\n', /:2: this is not a KEY=value line/],
  [Buffer.from('A=1\nKEY=hush\xe9', 'latin1'), /\.env:2: this is not valid UTF-8/],
  ['mail.key=hush', /has no line db.KEY=value/],
])('%j is refused, and not quoted', (content, message) => {
  expect(() => secretIn(content)).toThrow(message);
  expect(() => secretIn(content)).not.toThrow('hush');
});

test('a key cannot come from the file and from elsewhere', () => {
  expect(() => new SecretSources('a', [], new Map([['a', Buffer.of()]]))).toThrow('"a" is given twice');
});
