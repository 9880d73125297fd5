import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { readToml } from './toml';
import { normalizedName } from '../../../../rules/pip';
import { askPython } from '../pip';

export const PYPROJECT = 'pyproject.toml';

/** A package that pyproject.toml asks for. */
export interface Dependency {
  /** As the user wrote it, without any address. */
  readonly text: string;
  readonly name: string;
  readonly extras: readonly string[];
  /** In the syntax of PEP 440, or of Poetry. */
  readonly range: string;
  readonly marker?: string;
}

interface Pyproject {
  readonly project?: { readonly dependencies?: readonly string[] };
  readonly tool?: { readonly poetry?: { readonly dependencies?: Readonly<Record<string, string | PoetryDependency>> } };
}

interface PoetryDependency {
  readonly version?: string;
  readonly extras?: readonly string[];
  readonly markers?: string;
  readonly optional?: boolean;
  readonly python?: string;
  readonly platform?: string;
}

const IN_RANGE = `
import json, sys
from pip._vendor.packaging.specifiers import SpecifierSet
def allows(specifiers: str, version: str) -> bool:
    try:
        return SpecifierSet(specifiers).contains(version, prereleases=True)
    except ValueError:
        return True
print(json.dumps([any(allows(s, v) for s in ranges for v in versions) for ranges, versions in json.load(sys.stdin)]))
`;

/** What the project in a folder needs in production. */
export function dependenciesOf(folder: string): Dependency[] {
  const file = join(folder, PYPROJECT);
  // A file that only configures tools must not need Python at synth.
  if (!existsSync(file) || !readFileSync(file, 'utf8').includes('dependencies')) return [];
  const { project, tool } = readToml<Pyproject>(file);
  if (project?.dependencies !== undefined) return project.dependencies.map(parseDependency);
  return Object.entries(tool?.poetry?.dependencies ?? {}).flatMap(([name, given]) => {
    const {
      version = '',
      extras = [],
      markers,
      optional,
      python,
      platform,
    } = typeof given === 'string' ? ({ version: given } as PoetryDependency) : given;
    if (name === 'python' || optional || python || platform) return [];
    return { text: `${name} ${version}`.trim(), name: normalizedName(name), extras, range: version, marker: markers };
  });
}

/** For each range, whether it allows any of the versions beside it. A range that pip cannot read allows all. */
export function areInRange(questions: ReadonlyArray<readonly [string, readonly string[]]>): boolean[] {
  if (questions.length === 0) return [];
  return askPython(
    IN_RANGE,
    questions.map(([range, versions]) => [range.split(/\|\|?/).map(standardRange), versions]),
  );
}

function parseDependency(line: string): Dependency {
  const [, text, name, extras = '', range] = /^\s*(([\w.-]*)\s*(?:\[([^\]]*)\])?([^;@]*))/.exec(line)!;
  return {
    text: text.trim(),
    name: normalizedName(name),
    extras: extras.match(/[\w.-]+/g) ?? [],
    range: range.replace(/[()]/g, ''),
    marker: /(?:^[^@;]*|\s);(.*)/.exec(line)?.[1].trim(),
  };
}

/** Poetry writes `^1.2` for `>=1.2,==1.*`, `~1.2.3` for `>=1.2.3,==1.2.*`, and `1.2` for `==1.2`. */
function standardRange(range: string): string {
  const clauses = [...range.matchAll(/([<>=!~^]*)\s*(\d[\w.*!+-]*)/g)].map(([, operator, version]) => {
    if (operator !== '^' && operator !== '~') return (operator || '==') + version;
    const parts = /[\d.]*\d/.exec(version)![0].split('.');
    const fixed = operator === '~' ? 2 : parts.findIndex((part) => part !== '0') + 1 || parts.length;
    return `>=${version},==${parts.slice(0, fixed).join('.')}.*`;
  });
  return clauses.join(',');
}
