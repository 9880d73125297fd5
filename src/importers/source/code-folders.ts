import { toName, unusedName } from '../settings/names';

type Contents = ReadonlyMap<string, Buffer>;

export const CODE_FOLDER = 'functions';

/** The folders of code in the new project, and the npm packages that they need. */
export class CodeFolders {
  public readonly dependencies = new Map<string, string>();
  private readonly folders = new Map<string, Contents>();

  /** Gives the folder's path. Functions that had one source go on sharing it. */
  public add(name: string, contents: Contents): string {
    const wanted = toName(name, 'function');
    const [same] = [...this.folders].find(([taken, other]) => taken === wanted && isSame(other, contents)) ?? [];
    const folder = same ?? unusedName(wanted, [...this.folders.keys()]);
    this.folders.set(folder, contents);
    return `${CODE_FOLDER}/${folder}`;
  }

  public files(): Array<[string, Buffer]> {
    return [...this.folders].flatMap(([folder, contents]) =>
      [...contents].map(([path, content]): [string, Buffer] => [`${CODE_FOLDER}/${folder}/${path}`, content]),
    );
  }
}

function isSame(a: Contents, b: Contents): boolean {
  return a.size === b.size && [...a].every(([path, content]) => b.get(path)?.equals(content));
}
