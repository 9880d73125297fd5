import { readFileSync } from 'node:fs';
import { relative } from 'node:path';
import { InputError, show } from '../../../core/checks/checker';
import { askPython } from '../pip';
import { textOfFile } from '../text-file';

/** Whoever ships Python packages has pip, and pip has a TOML parser. */
const TOML_TO_JSON = `
import json, sys
from pip._vendor import tomli
try:
    print(json.dumps({"table": tomli.loads(json.load(sys.stdin))}, default=str))
except tomli.TOMLDecodeError as error:
    print(json.dumps({"problem": str(error)}))
`;

export function readToml<T>(file: string): T {
  const name = relative('.', file);
  const { table, problem } = askPython<{ table: T; problem?: string }>(
    TOML_TO_JSON,
    textOfFile(name, readFileSync(file)),
  );
  if (problem === undefined) return table;
  throw new InputError(`${show(name)} is not valid TOML: ${problem}. Correct it, or write it again with its tool.`);
}
