import { redact } from './redact';
import { REDACTIONS, REPEATS, STRIPE_KEY } from './redaction-cases';
import { credentialsIn, hideCredentials } from '../../src/rules/credentials';
import { Redaction } from '../../src/rules/redaction';

test.each(REDACTIONS)('%s: %j', (kind, input, expected) => {
  expect(redact(kind, input)).toBe(expected);
  expect(redact(kind, expected)).toBe(expected);
});

test.each(REPEATS)('a credential is found after 200 kB of %j', (piece) => {
  const text = `${piece.repeat(200_000 / piece.length)}" ;\n${STRIPE_KEY}`;
  for (const kind of ['text', 'url', 'multipart/form-data; boundary=b']) {
    expect(redact(kind, text).includes(STRIPE_KEY)).toBe(false);
  }
});

test('in code, only a value in quotes is a credential', () => {
  const code = "token=fetchToken()\npassword: string\nconst secret: string = 'hush';";
  expect(hideCredentials(code, '*', 'code')).toBe(code.replace('hush', '*'));
});

test('a credential comes with the name that gave it away', () => {
  expect(credentialsIn(`use ${STRIPE_KEY} or pwd=hush`)).toEqual([
    { value: STRIPE_KEY },
    { value: 'hush', name: 'pwd' },
  ]);
});

test('where code reads the result, a parameter that may be plain data is kept', () => {
  const redaction = new Redaction({ routes: [{ path: '/{code}/{token}' }], keepsData: true });
  expect(redaction.ofPath('/DE/hush')).toBe('/DE/REDACTED');
  expect(redaction.ofQuery('key=a.csv&access_token=hush&code=k3j4h5g6f7d8s9a0q1w2&session=7')).toBe(
    'key=a.csv&access_token=REDACTED&code=REDACTED&session=7',
  );
});
