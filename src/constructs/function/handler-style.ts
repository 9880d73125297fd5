/**
 * How the runtime calls your code. Choose one to run a web app, or a handler from another platform, unchanged.
 *
 * Each member names its default file and export. Override them with `entry` and `handler`. In Node,
 * `handler: 'default'` matches both `module.exports = fn` and `export default fn`.
 */
export enum HandlerStyle {
  /**
   * A handler for OpenFaaS's templates `node12` and later, or `python3-http`. It takes `(event, context)`.
   *
   * Node: `handler.js`, with `module.exports = fn`. Python: `handle` in `handler.py`.
   */
  OPENFAAS = 'openfaas',

  /**
   * A handler for OpenFaaS's classic templates. It takes `(body, callback)` in `node`, and `(body)` in `python3`.
   *
   * Node: `handler.js`, with `module.exports = fn`. Python: `handle` in `handler.py`.
   */
  OPENFAAS_CLASSIC = 'openfaas-classic',

  /**
   * A handler for OpenFaaS's template `python3-flask`. It takes the body, and returns what a Flask view would.
   *
   * Python only: `handle` in `handler.py`.
   */
  OPENFAAS_FLASK = 'openfaas-flask',

  /**
   * A Fission function. In Node it takes `(context)` or `(context, callback)`. In Python it reads `flask.request`.
   *
   * Node: `index.js`, with `module.exports = fn`. Python: `main` in `main.py`. For Fission's `functionName: file.name`,
   * set `entry` to `file.js` or `file.py`, and `handler` to `name`.
   */
  FISSION = 'fission',

  /**
   * A Kubeless function. It takes `(event, context)`, or in the older forms the request or nothing.
   *
   * Node and Python: `handler`, in the folder's `index`, `handler` or `main` file. For Kubeless's `handler: file.name`,
   * set `entry` to `file.js` or `file.py`, and `handler` to `name`.
   */
  KUBELESS = 'kubeless',

  /**
   * A handler for the JSFunction operator. It takes `(context)`.
   *
   * Node only: `index.js`, with `module.exports = fn`.
   */
  JS_FUNCTION = 'js-function',

  /**
   * A Knative func function. In Node it takes `(context, body)`. In Python it is an ASGI object, or the older
   * `main(context)`.
   *
   * Node: `index.js` or `src/index.ts`, with `module.exports = fn` or an exported `handle` beside its hooks. Python:
   * `new`, or else `main` or `handle`, in `function/func.py` or `func.py`.
   */
  KNATIVE_FUNC = 'knative-func',

  /**
   * A handler for AWS Lambda. Its trigger decides the event, and each process runs one call at a time.
   *
   * Node: `handler` in the folder's `index`, `app` or `lambda` file. Python: `lambda_handler` or `handler`, in
   * `lambda_function.py` or `app.py`. Under `Runtime.GO` or `Runtime.exec`: a program that uses Lambda's Runtime API.
   *
   * @see /docs/from-aws.md
   */
  LAMBDA = 'lambda',

  /**
   * A web app with `fetch(request)`, such as Hono's, or that function alone.
   *
   * Node only: the default export of the folder's `index`, `app` or `server` file.
   *
   * @see /docs/web-apps.md
   */
  FETCH = 'fetch',

  /**
   * An Express, Fastify or Koa app, an `http.Server`, or a `(request, response)` listener.
   *
   * Node only: the default export of the folder's `index`, `app` or `server` file.
   *
   * @see /docs/web-apps.md
   */
  NODE_HTTP = 'node-http',

  /**
   * An ASGI app, such as FastAPI's or Starlette's, with its lifespan.
   *
   * Python only: `app` in the folder's `main.py`, `app.py` or `asgi.py`.
   *
   * @see /docs/web-apps.md
   */
  ASGI = 'asgi',

  /**
   * A WSGI app, such as Flask's or Django's.
   *
   * Python only: `app` in the folder's `main.py`, `app.py` or `wsgi.py`.
   *
   * @see /docs/web-apps.md
   */
  WSGI = 'wsgi',
}

/** The styles whose code reads whole requests and writes whole responses. */
export const WEB_APP_STYLES = [HandlerStyle.FETCH, HandlerStyle.NODE_HTTP, HandlerStyle.ASGI, HandlerStyle.WSGI];

/** The styles whose code can take several events in one call. */
export const BATCH_STYLES = [...WEB_APP_STYLES, HandlerStyle.LAMBDA];
