import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import ts from 'typescript';
import { WARNING_IDS } from '../../src/constructs/core/checks/warning-id';
import { ROOT } from '../support/run';

const PAGE = readFileSync(join(ROOT, 'docs/troubleshooting.md'), 'utf8');

/** The text that an expression gives, with `…` for each part that varies. */
function textOf(node: ts.Node): string {
  if (ts.isStringLiteralLike(node)) return node.text;
  if (ts.isTemplateExpression(node)) {
    return [node.head, ...node.templateSpans.map(({ literal }) => literal)].map(({ text }) => text).join('…');
  }
  const isSum = ts.isBinaryExpression(node) && node.operatorToken.kind === ts.SyntaxKind.PlusToken;
  return isSum ? textOf(node.left) + textOf(node.right) : '…';
}

/** Read as code, so that a comment that quotes an old message does not count. */
function textsOfSource(): string[] {
  const texts: string[] = [];
  const visit = (node: ts.Node): void => {
    // Kubernetes's own reasons, which messages pass on, are the keys of a table.
    if (ts.isPropertyAssignment(node) && ts.isIdentifier(node.name)) texts.push(node.name.text);
    if (textOf(node) !== '…') texts.push(textOf(node));
    ts.forEachChild(node, visit);
  };
  for (const file of readdirSync(join(ROOT, 'src'), { recursive: true, encoding: 'utf8' })) {
    if (!file.endsWith('.ts') || file.endsWith('.generated.ts')) continue;
    visit(ts.createSourceFile(file, readFileSync(join(ROOT, 'src', file), 'utf8'), ts.ScriptTarget.Latest));
  }
  return texts;
}

test('every error that is quoted is a message of the source', () => {
  const quoted = [...PAGE.matchAll(/\*\*`(.+?)`\*\*/g)].map(([, text]) => text);
  const entries = /^## Errors$(.*?)^## /ms.exec(PAGE)![1].match(/^- .*/gm)!;
  expect(entries.filter((entry) => !entry.startsWith('- **`'))).toEqual([]);
  expect(quoted.length).toBeGreaterThanOrEqual(entries.length);
  const texts = textsOfSource();
  expect(quoted.filter((quote) => !texts.some((text) => text.includes(quote)))).toEqual([]);
});

test('every warning is listed', () => {
  expect([...PAGE.matchAll(/^\| `([a-z-]+)` \|/gm)].map(([, id]) => id)).toEqual(WARNING_IDS);
});
