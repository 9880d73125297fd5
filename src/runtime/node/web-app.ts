type AppStyle = 'fetch' | 'node-http';

/** The handler style that a framework's app needs, told by the methods of Express, Fastify, Koa, NestJS, Hono and `http.Server`. */
export function styleOfApp(value: unknown): AppStyle | undefined {
  const has = (...methods: string[]): boolean =>
    methods.every((name) => typeof (value as Record<string, unknown> | undefined)?.[name] === 'function');
  // A stub, such as NestJS's inspector, has a method of any name.
  if (has('noAppHasThis')) return undefined;
  if (has('getHttpServer', 'init')) return 'node-http';
  if (has('handle', 'use') || has('routing', 'ready') || has('callback', 'use') || has('closeAllConnections', 'emit')) {
    return 'node-http';
  }
  return has('fetch') ? 'fetch' : undefined;
}

export function wrongStyle(entry: string, name: string, style: AppStyle): Error {
  const member = style === 'fetch' ? 'FETCH' : 'NODE_HTTP';
  const handler = name === 'default' ? '' : ` and \`handler: '${name}'\``;
  return new Error(
    `The "${name}" export of ${entry} is a web app. Give the function \`handlerStyle: HandlerStyle.${member}\`${handler}.`,
  );
}

/** Throws if what the export gave for a request is an app. */
export function refuseMadeApp(result: unknown): void {
  if (result === undefined || styleOfApp(result) === undefined) return;
  throw new TypeError(
    'The export is a function that makes the app. Call it, and export what it returns: `export default createApp()`.',
  );
}
