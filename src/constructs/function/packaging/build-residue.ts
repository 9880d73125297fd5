// Build tools leave text in their files that no pod needs, and that its author did not mean to ship.

const SOURCE_MAP = /\.([cm]?js|css|d\.[cm]?ts)\.map$/;
const MAPPED_FILE = /\.([cm]?js|css)$/;
const INLINE_MAP = /^(\/[/*]# sourceMappingURL=data:application\/json;(?:charset=[\w-]+;)?base64,)([\w+/=]+)/gm;
/** These say where packages come from. */
const PACKAGE_SETTINGS =
  /(^|\/)(package\.json|bunfig\.toml|pyproject\.toml|uv\.toml|Pipfile|setup\.(cfg|py)|tox\.ini|environment\.ya?ml|Dockerfile)$/;
const LOGIN = /(?<=\bhttps?:\/\/)[^\s"'/]+@/g;

/** A file without the sources that its source map embeds, and without the logins of package indexes. */
export function withoutResidue(path: string, content: Buffer): Buffer {
  if (SOURCE_MAP.test(path)) return withoutSources(content);
  if (PACKAGE_SETTINGS.test(path)) return edited(content, (text) => text.replace(LOGIN, ''));
  if (!MAPPED_FILE.test(path) || !content.includes('sourceMappingURL=data:')) return content;
  return edited(content, (text) =>
    text.replace(
      INLINE_MAP,
      (_, start: string, map: string) => start + withoutSources(Buffer.from(map, 'base64')).toString('base64'),
    ),
  );
}

export function holdsIndexLogin(path: string, text: string): boolean {
  return PACKAGE_SETTINGS.test(path) && text.search(LOGIN) >= 0;
}

/** The map still gives names, files and lines. */
function withoutSources(map: Buffer): Buffer {
  if (!map.includes('"sourcesContent"')) return map;
  try {
    const stripped = JSON.parse(map.toString(), (key, value) => (key === 'sourcesContent' ? undefined : value));
    return Buffer.from(JSON.stringify(stripped));
  } catch {
    // No tool can use a damaged map, but anyone could read it.
    return Buffer.alloc(0);
  }
}

/** Latin-1 keeps every other byte as it is. */
function edited(content: Buffer, edit: (text: string) => string): Buffer {
  return Buffer.from(edit(content.toString('latin1')), 'latin1');
}
