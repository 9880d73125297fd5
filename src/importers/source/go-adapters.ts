// The platforms call Go functions in their own ways. An adapter is a file in the user's package that serves HTTP.

export const ADAPTER_FILE = 'serve_call.go';
export const ADAPTER_HANDLER = 'ServeCall';

interface Convention {
  /** The types of the function's parameters, with `_` for a package that is not Go's own. */
  readonly parameters: string;
  /** Finds that package among the imports. The adapter calls it `platform`. */
  readonly platform?: RegExp;
  readonly imports?: readonly string[];
  /** Not set if the function is an `http.HandlerFunc` already. */
  readonly body?: (name: string) => string;
}

const FAIL = (status: string): string => `if err != nil {
\t\thttp.Error(w, err.Error(), http.${status})
\t\treturn
\t}`;
const READ_BODY = `body, err := io.ReadAll(r.Body)\n\t${FAIL('StatusBadRequest')}`;

const CONVENTIONS: readonly Convention[] = [
  // Fission, OpenFaaS's golang-middleware, and func.
  { parameters: 'http.ResponseWriter,*http.Request' },
  // Older versions of func.
  { parameters: 'context.Context,http.ResponseWriter,*http.Request', body: (name) => `${name}(r.Context(), w, r)` },
  // OpenFaaS's classic template.
  { parameters: '[]byte', imports: ['io'], body: (name) => `${READ_BODY}\n\tio.WriteString(w, ${name}(body))` },
  // OpenFaaS's golang-http.
  {
    parameters: '_.Request',
    platform: /"(github\.com\/openfaas(?:\/templates-sdk\/go-http|-incubator\/go-function-sdk))"/,
    imports: ['io'],
    body: (name) => `${READ_BODY}
\trequest := platform.Request{Body: body, Header: r.Header, Method: r.Method, QueryString: r.URL.RawQuery}
\tresponse, err := ${name}(request)
\t${FAIL('StatusInternalServerError')}
\tfor name, values := range response.Header {
\t\tw.Header()[name] = values
\t}
\tif response.StatusCode != 0 {
\t\tw.WriteHeader(response.StatusCode)
\t}
\tw.Write(response.Body)`,
  },
  // Kubeless.
  {
    parameters: '_.Event,_.Context',
    platform: /"(github\.com\/kubeless\/kubeless\/pkg\/functions)"/,
    imports: ['io'],
    body: (name) => `${READ_BODY}
\tevent := platform.Event{Data: string(body), EventID: r.Header.Get("Ce-Id"), EventType: r.Header.Get("Ce-Type")}
\tevent.Extensions = platform.Extension{Request: r, Response: w, Context: r.Context()}
\tanswer, err := ${name}(event, platform.Context{})
\t${FAIL('StatusInternalServerError')}
\tio.WriteString(w, answer)`,
  },
];

/** What serves a package's function: its own name, or an adapter's text. Gives nothing if no platform calls it so. */
export function adapterFor(code: string, name: string): { handler: string; text?: string } | undefined {
  const packageName = /^package (\w+)/m.exec(code)?.[1];
  const list = new RegExp(`^func ${name}\\(([^)]*)\\)`, 'm').exec(code)?.[1];
  const adapter = (imports: readonly string[], declaration: string): { handler: string; text: string } => ({
    handler: ADAPTER_HANDLER,
    text: `package ${packageName}\n\nimport (\n${imports.map((path) => `\t${path}\n`).join('')})\n\n${declaration}\n`,
  });
  if (list === undefined) {
    // The newer form of func: an instance, which may have hooks that nothing here would run.
    const isInstance = /^func New\(\)/m.test(code) && /^func \([^)]*\) Handle\(\w+ http\.ResponseWriter/m.test(code);
    if (!isInstance || /^func \([^)]*\) (Start|Stop)\(/m.test(code)) return undefined;
    return adapter(['"net/http"'], `var ${ADAPTER_HANDLER} = http.HandlerFunc(New().Handle)`);
  }
  const parameters = list
    .split(',')
    .map((parameter) =>
      parameter
        .trim()
        .split(/\s+/)
        .at(-1)!
        .replace(/^(?!http\.|context\.)\w+\./, '_.'),
    )
    .filter(Boolean)
    .join();
  const { body, platform, imports = [], ...found } = CONVENTIONS.find((one) => one.parameters === parameters) ?? {};
  const path = platform?.exec(code)?.[1];
  if (!('parameters' in found) || (platform && path === undefined)) return undefined;
  if (body === undefined) return { handler: name };
  return adapter(
    [...[...imports, 'net/http'].map((one) => `"${one}"`), ...(path ? [`platform "${path}"`] : [])],
    `func ${ADAPTER_HANDLER}(w http.ResponseWriter, r *http.Request) {\n\t${body(name)}\n}`,
  );
}
