import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { redact } from '../../rules/redact';
import { type Kind, OPTIONS, REDACTIONS, REPEATS } from '../../rules/redaction-cases';
import { ROOT } from '../../support/run';

const REDACT = `
import json, sys
from fn_body_redaction import redact_body
from fn_redaction import Redaction
options, cases = json.load(sys.stdin)
redaction = Redaction(options["names"], [route["path"] for route in options["routes"]])
def redact(kind, text):
    if kind in ("text", "url"):
        return getattr(redaction, "of_" + kind)(text)
    return redact_body(redaction, text.encode(), kind, {}).decode()
json.dump([redact(kind, text) for kind, text in cases], sys.stdout)
`;

function inPython(cases: (readonly [Kind, string])[]): string[] {
  const options = { cwd: join(ROOT, 'dist/pod/python'), input: JSON.stringify([OPTIONS, cases]), maxBuffer: 2 ** 28 };
  return JSON.parse(execFileSync('python3', ['-B', '-W', 'error', '-c', REDACT], options).toString());
}

test('Python redacts as the table says', () => {
  expect(inPython(REDACTIONS.map(([kind, input]) => [kind, input]))).toEqual(REDACTIONS.map((row) => row[2]));
});

test('both runtimes redact a text alike, wherever it is cut', () => {
  const cases = REDACTIONS.flatMap(([kind, input]) =>
    Array.from(input, (_, at) => [[kind, input.slice(0, at)] as const, [kind, input.slice(at)] as const]).flat(),
  );
  const results = inPython(cases);
  expect(cases.filter(([kind, input], index) => redact(kind, input) !== results[index])).toEqual([]);
});

test('both runtimes get through long repeats alike', () => {
  const cases = REPEATS.map((piece) => ['text', piece.repeat(100_000 / piece.length)] as const);
  const results = inPython(cases);
  expect(REPEATS.filter((_, index) => redact(...cases[index]) !== results[index])).toEqual([]);
});
