import { skipListenOnRuntimePorts } from './skip-listen';
import type { RuntimeConfig } from '../../../../contract/runtime-config';
import { openCodeFolder } from '../../code-folder';
import { describeEntry, loadEntry } from '../../load';
import { styleOfApp, wrongStyle } from '../../web-app';

/** The app is wrapped, as Fastify's has a `then`, which a promise would call. */
export async function loadApp(config: RuntimeConfig): Promise<{ readonly app: object }> {
  const { handler, style } = config;
  const entry = describeEntry(config);
  // Otherwise Express sends stack traces to its callers. It is not in the manifest, where it would override `envFrom`.
  process.env.NODE_ENV ??= 'production';
  skipListenOnRuntimePorts();
  const exported = await loadEntry(config, await openCodeFolder());
  // After `module.exports = app`, the exports are the app.
  const areExportsApp = handler === 'default' && (typeof exported === 'function' || styleOfApp(exported));
  let app: unknown = exported[handler] ?? (areExportsApp ? exported : undefined);
  if (app instanceof Promise) app = await app;
  // A `fetch` with no parameters can still answer, and a listener cannot.
  if (style === 'node-http' && styleOfApp(app) === undefined && takesNothing(app)) app = await app();
  const actual = styleOfApp(app);
  if (actual !== undefined && actual !== style) throw wrongStyle(entry, handler, actual);
  if (actual !== undefined || typeof app === 'function') return { app: app as object };
  const other = Object.keys(exported).find((name) => styleOfApp(exported[name]));
  throw new Error(
    `The "${handler}" export of ${entry} is not a web app. ` +
      (other
        ? `Set the function's handler to "${other}".`
        : 'Write `export default app`, or in CommonJS `module.exports = app`.'),
  );
}

/** `length` is also 0 for a function that takes `...args`, and a bound function does not show its source. */
function takesNothing(value: unknown): value is () => unknown {
  if (typeof value !== 'function' || value.length > 0) return false;
  const source = Function.prototype.toString.call(value);
  return /^[^(]*\(\s*\)/.test(source) && !/\barguments\b|\[native code\]/.test(source);
}
