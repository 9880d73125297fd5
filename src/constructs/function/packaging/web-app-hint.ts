const STYLES: ReadonlyArray<readonly [imports: RegExp, style: string]> = [
  [/(from\s*|require\()['"](express|fastify|koa)['"]/, 'NODE_HTTP'],
  [/(from\s*|require\()['"]hono['"/]/, 'FETCH'],
  [/^\s*(from|import) +(fastapi|starlette|django\.core\.asgi)\b/m, 'ASGI'],
  [/^\s*(from|import) +(flask|django\.core\.wsgi)\b/m, 'WSGI'],
];

/** A sentence to follow the error for a missing handler, if the source imports a web framework. */
export function webAppHint(source: string): string {
  const style = STYLES.find(([imports]) => imports.test(source))?.[1];
  return style === undefined ? '' : ` If this is a web app, set \`handlerStyle: HandlerStyle.${style}\`.`;
}
