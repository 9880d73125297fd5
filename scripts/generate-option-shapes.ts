// Writes the table against which core/checks/options.ts checks options, from the interfaces that src/index.ts exports.
import { readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import ts from 'typescript';
import type { Shape } from '../src/constructs/core/checks/shape';

const SOURCE = resolve(__dirname, '../src');

function parse(module: string): ts.SourceFile {
  const path = join(SOURCE, `${module}.ts`);
  return ts.createSourceFile(path, readFileSync(path, 'utf8'), ts.ScriptTarget.Latest, true);
}

/** jsii's rule: an interface is a struct unless its name starts with an I and a capital. */
function exportedStructs(): Map<string, ts.InterfaceDeclaration> {
  const declarations = parse('index')
    .statements.filter(ts.isExportDeclaration)
    .flatMap(({ moduleSpecifier, exportClause }) => {
      const listed = exportClause && (exportClause as ts.NamedExports).elements.map(({ name }) => name.text);
      return parse((moduleSpecifier as ts.StringLiteral).text)
        .statements.filter(ts.isInterfaceDeclaration)
        .filter((node) => node.modifiers?.some(({ kind }) => kind === ts.SyntaxKind.ExportKeyword))
        .filter(({ name }) => !/^I[A-Z]/.test(name.text) && (listed?.includes(name.text) ?? true));
    });
  return new Map(declarations.map((node) => [node.name.text, node]));
}

const structs = exportedStructs();

function shapeOf(type: ts.TypeNode): Shape {
  if (type.kind === ts.SyntaxKind.StringKeyword) return 'string';
  if (type.kind === ts.SyntaxKind.BooleanKeyword) return 'boolean';
  if (ts.isArrayTypeNode(type)) return { list: shapeOf(type.elementType) };
  if (ts.isTypeLiteralNode(type)) return { map: shapeOf((type.members[0] as ts.IndexSignatureDeclaration).type) };
  if (!ts.isTypeReferenceNode(type)) return 'other';
  const name = type.typeName.getText();
  if (name === 'Record') return { map: shapeOf(type.typeArguments![1]) };
  if (name === 'Array') return { list: shapeOf(type.typeArguments![0]) };
  return structs.has(name) ? { struct: name } : 'other';
}

function propertiesOf({ heritageClauses, members }: ts.InterfaceDeclaration): object {
  const parents = heritageClauses?.flatMap(({ types }) => types.flatMap((type) => structs.get(type.getText()) ?? []));
  const own = members
    .filter(ts.isPropertySignature)
    .map(({ name, type, questionToken }) => [name.getText(), { shape: shapeOf(type!), isRequired: !questionToken }]);
  return Object.assign({}, ...(parents ?? []).map(propertiesOf), Object.fromEntries(own));
}

const rows = [...structs].map(([name, node]) => `  ${name}: ${JSON.stringify(propertiesOf(node))},`);
writeFileSync(
  join(SOURCE, 'constructs/core/checks/structs.generated.ts'),
  `// Written by scripts/generate-option-shapes.ts.
import type { Struct } from './shape';

export type StructName = ${[...structs.keys()].map((name) => `'${name}'`).join(' | ')};

export const STRUCTS: Readonly<Record<StructName, Struct>> = {
${rows.join('\n')}
};
`,
);
