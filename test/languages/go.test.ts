import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Channel, ChannelClass, Cluster, Code, FunctionProps, Runtime, Source, Trigger } from '../../src';
import { IMAGE_BUILDS, ImageBuild } from '../../src/contract/image-build';
import { GoCompiler } from '../../src/rules/go-compiler';
import { evaluate, importFiles, inFolder } from '../importers/support';
import { appOf, start } from '../local/support';
import { Define, errorsOf, fn, folderWith, job } from '../support/synth';

jest.setTimeout(240_000);

const HANDLER = `package greet

import (
	_ "embed"
	"fmt"
	"net/http"
	"os"
	"time"

	"example.com/shared"
)

//go:embed greeting.txt
var greeting string

func Handler(w http.ResponseWriter, r *http.Request) {
	data, _ := os.ReadFile("data/names.txt")
	zone, _ := time.LoadLocation("Asia/Tokyo")
	fmt.Fprint(w, greeting, " ", string(data), shared.Mark, " ", zone, " ", r.URL.Path)
}
`;
const PROJECT = {
  'greet/go.mod':
    'module example.com/greet\n\ngo 1.22\n\nrequire example.com/shared v0.0.0\n\nreplace example.com/shared => ../shared\n',
  'greet/greet.go': HANDLER,
  'greet/greet_test.go': 'package greet\n',
  'greet/greeting.txt': 'Hello',
  'greet/data/names.txt': 'Ann',
  'shared/go.mod': 'module example.com/shared\n\ngo 1.22\n',
  'shared/shared.go': 'package shared\n\nconst Mark = "!"\n',
};

const withGo =
  (props: Partial<FunctionProps>): Define =>
  (chart) => {
    Cluster.configure(chart, { imageRepository: 'example.com/shop' });
    fn(chart, 'greet', { runtime: Runtime.GO, ...props });
  };
const inProject = (files: Record<string, string>) => withGo({ code: Code.fromAsset(join(folderWith(files), 'greet')) });

function buildOf(define: Define): ImageBuild {
  const [build] = (appOf(define) as any)[IMAGE_BUILDS].values();
  return build;
}

test('a package with a handler runs, with a local module, an embedded file, data and time zones', async () => {
  const app = await start(inProject(PROJECT));
  expect((await app.request('/function/greet/a')).body).toBe('Hello Ann! Asia/Tokyo /a');
});

test('a main package serves $PORT, and publishes', async () => {
  const code = Code.fromInline(`package main
import ("net/http"; "os")
func main() {
	http.ListenAndServe(os.Getenv("HOST")+":"+os.Getenv("PORT"), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer, _ := http.Post(os.Getenv("CDK8S_FN_PUBLISH_OUT")+"?type=seen", "application/json", r.Body)
		w.WriteHeader(answer.StatusCode)
	}))
}`);
  const sink = jest.fn();
  const app = await start(
    (chart) => {
      Cluster.configure(chart, { imageRepository: 'example.com/shop' });
      const out = new Channel(chart, 'out', { channelClass: ChannelClass.jetStream() });
      out.grantPublish(fn(chart, 'relay', { runtime: Runtime.GO, code }));
      new Trigger(chart, 'on-out', { source: Source.channel(out), target: fn(chart, 'sink') });
    },
    { fakes: { sink } },
  );
  expect((await app.request('/function/relay', { body: { sku: 'tea' } })).status).toBe(202);
  expect(sink.mock.calls[0][0]).toMatchObject({ type: 'seen', data: { sku: 'tea' } });
});

test('a job runs to its end, and its exit code counts', async () => {
  const code = Code.fromInline(`package main
import ("bytes"; "os")
func main() {
	event, _ := os.ReadFile(os.Getenv("K_EVENT_PATH") + "/event")
	if !bytes.Contains(event, []byte("good")) { os.Exit(3) }
}`);
  const app = await start((chart) => {
    Cluster.configure(chart, { imageRepository: 'example.com/shop' });
    const source = Source.channel(new Channel(chart, 'in', { channelClass: ChannelClass.jetStream() }));
    const target = job(chart, 'check', { runtime: Runtime.GO, code, retries: 0 });
    new Trigger(chart, 'on-in', { source, target, delivery: { retries: 0 } });
  });
  await app.send('in', { type: 'x', data: 'good' });
  const { logs } = await app.send('in', { type: 'x', data: 'bad' });
  expect((await app.deadLetters()).map(({ event }) => event.data)).toEqual(['bad']);
  expect(JSON.stringify(logs)).toContain('exited with code 3');
});

test('the tag stands for what is compiled or shipped, wherever and however it was checked out', () => {
  const tagWith = (changes: Record<string, string>) => buildOf(inProject({ ...PROJECT, ...changes })).image;
  const tag = tagWith({});
  expect(tagWith({ 'greet/greet.go': `\ufeff${HANDLER.replaceAll('\n', '\r\n')}` })).toBe(tag);
  expect(tagWith({ 'greet/greet_test.go': 'package greet\n// more\n', 'shared/README.md': 'hi' })).toBe(tag);
  const edits: Record<string, string>[] = [
    { 'greet/greeting.txt': 'Hi' },
    { 'greet/data/names.txt': 'Bob' },
    { 'shared/shared.go': 'package shared\n\nconst Mark = "?"\n' },
  ];
  expect(new Set([tag, ...edits.map(tagWith)]).size).toBe(4);
});

test('two folders give the same static program, on each platform', async () => {
  const code = 'package main\n\nfunc main() { println("hi") }\n';
  const compile = async (architecture: string) => {
    const { dependencies } = buildOf(withGo({ code: Code.fromAsset(folderWith({ 'main.go': code })) }));
    if (dependencies?.kind !== 'go') throw new Error('There is no Go build.');
    const output = join(folderWith({}), 'program');
    const sources = dependencies.sources as [string, Buffer][];
    await new GoCompiler(dependencies, sources, folderWith({})).compile({ os: 'linux', architecture }, output);
    return readFileSync(output);
  };
  for (const [architecture, machine] of [
    ['amd64', 62],
    ['arm64', 183],
  ] as const) {
    const program = await compile(architecture);
    expect([program.readUInt16LE(18), program.includes('ld-linux')]).toEqual([machine, false]);
    expect(program.equals(await compile(architecture))).toBe(true);
  }
});

test('synth needs no module to be downloaded, and gives the same tag either way', () => {
  const define = withGo({ code: Code.fromAsset(join(__dirname, 'code/lambda-go')) });
  const { image } = buildOf(define);
  const empty = folderWith({});
  jest.replaceProperty(process, 'env', { ...process.env, GOMODCACHE: empty, GOPROXY: 'http://127.0.0.1:1' });
  expect(buildOf(define).image).toBe(image);
  expect(execFileSync('find', [empty, '-name', '*.zip']).toString()).toBe('');
});

afterEach(() => jest.restoreAllMocks());

test.each([
  ['cgo', 'package main\n\nimport "C"\n\nfunc main() {}\n', /main\.go needs cgo/],
  ['no handler', 'package greet\n\nfunc Other() {}\n', /neither a func main nor Handler or Handle/],
  ['a module with no go.mod', 'package main\n\nimport _ "example.com/x"\n\nfunc main() {}\n', /go mod init/],
])('%s is refused by name', (_, code, message) => {
  expect(errorsOf(withGo({ code: Code.fromInline(code) }))).toEqual([expect.stringMatching(message)]);
});

test('a missing toolchain or repository is refused by name', () => {
  const code = Code.fromInline('package main\n\nfunc main() {}\n');
  expect(errorsOf((chart) => fn(chart, 'greet', { runtime: Runtime.GO, code }))).toEqual([
    expect.stringContaining('imageRepository'),
  ]);
  jest.replaceProperty(process, 'env', { ...process.env, PATH: folderWith({}) });
  expect(errorsOf(withGo({ code }))).toEqual([expect.stringContaining('Go is not installed')]);
});

test('an error of the compiler names its line', async () => {
  const app = await start(inProject({ ...PROJECT, 'greet/greet.go': HANDLER.replace('zone, " "', 'zoen, " "') }));
  await expect(app.request('/function/greet')).rejects.toThrow(/greet\.go:19:\d+: undefined: zoen/);
});

describe('import brings', () => {
  const stack = (lang: string) =>
    `provider: { name: openfaas }\nfunctions:\n  hello: { lang: ${lang}, handler: ./hello, image: hello }\n`;
  const func = { 'func.yaml': 'specVersion: 0.36.0\nname: hello\nruntime: go\ndeploy: { deployer: raw }\n' };
  const serve = 'w http.ResponseWriter, r *http.Request) { w.Write([]byte("hi ")); io.Copy(w, r.Body) }';
  const imports = 'package function\n\nimport (\n\t"io"\n\t"net/http"\n)\n\n';
  const fission = (environment: string, file: string) => `
apiVersion: fission.io/v1
kind: Environment
metadata: { name: env }
spec: { runtime: { image: ghcr.io/fission/${environment} } }
---
kind: ArchiveUploadSpec
name: hello
include: [${file}]
---
apiVersion: fission.io/v1
kind: Package
metadata: { name: hello }
spec: { source: { url: 'archive://hello' } }
---
apiVersion: fission.io/v1
kind: Function
metadata: { name: hello }
spec: { environment: { name: env }, package: { packageref: { name: hello } } }
`;

  test.each<[string, Record<string, string>]>([
    [
      "OpenFaaS's classic Go",
      {
        'stack.yml': stack('go'),
        'hello/handler.go': 'package function\n\nfunc Handle(req []byte) string { return "hi " + string(req) }\n',
      },
    ],
    [
      'golang-middleware',
      { 'stack.yml': stack('golang-middleware'), 'hello/handler.go': `${imports}func Handle(${serve}\n` },
    ],
    ["OpenFaaS's bash", { 'stack.yml': stack('bash-streaming'), 'hello/handler.sh': 'printf "hi "\ncat\n' }],
    [
      "func's older Go",
      { ...func, 'f.go': `${imports.replace('"io"', '"context"\n\t"io"')}func Handle(ctx context.Context, ${serve}\n` },
    ],
    [
      "func's instance",
      {
        ...func,
        'f.go': `${imports}type F struct{}\n\nfunc New() *F { return &F{} }\n\nfunc (f *F) Handle(${serve}\n`,
      },
    ],
    [
      "Fission's Go",
      {
        'specs/all.yaml': fission('go-env', 'a.go'),
        'a.go': `${imports.replace('function', 'main')}func Handler(${serve}\n`,
      },
    ],
    ["Fission's script", { 'specs/all.yaml': fission('binary-env', 'a.sh'), 'a.sh': '#!/bin/sh\nprintf "hi "\ncat\n' }],
  ])('%s, which then runs', async (_, files) => {
    const imported = await importFiles(files);
    const [chartClass] = Object.values<any>(evaluate(imported.main));
    const app = await start(inFolder(imported.write(), () => appOf((_chart, root) => new chartClass(root, 'shop'))));
    expect((await app.request('/function/hello', { body: 'Ann' })).body).toBe('hi Ann');
  });

  test.each([
    [
      'golang-http',
      'github.com/openfaas/templates-sdk',
      'go-http',
      'type Request struct { Body []byte; Header http.Header; Method, QueryString string }\ntype Response struct { Body []byte; Header http.Header; StatusCode int }',
      'func Handle(req sdk.Request) (sdk.Response, error) { return sdk.Response{Body: req.Body, StatusCode: 201}, nil }',
    ],
  ])('%s, whose module is vendored', async (lang, module, folder, types, handler) => {
    const imported = await importFiles({
      'stack.yml': stack(lang),
      'hello/go.mod': `module handler/function\n\ngo 1.22\n\nrequire ${module} v0.0.1\n`,
      'hello/vendor/modules.txt': `# ${module} v0.0.1\n## explicit; go 1.22\n${module}/${folder}\n`,
      [`hello/vendor/${module}/${folder}/sdk.go`]: `package sdk\n\nimport "net/http"\n\n${types}\n`,
      'hello/handler.go': `package function\n\nimport sdk "${module}/${folder}"\n\n${handler}\n`,
    });
    const [chartClass] = Object.values<any>(evaluate(imported.main));
    const app = await start(inFolder(imported.write(), () => appOf((_chart, root) => new chartClass(root, 'shop'))));
    expect(await app.request('/function/hello', { body: 'Ann' })).toMatchObject({ status: 201, body: 'Ann' });
  });

  test('the image, if the source has modules and no go.sum', async () => {
    const code = 'package function\n\nimport _ "example.com/x"\n\nfunc Handle(req []byte) string { return "" }\n';
    const { main, notes } = await importFiles({ 'stack.yml': stack('go'), 'hello/handler.go': code });
    expect(main).toContain('runtimeSidecar: true');
    expect(notes.join()).toContain('go mod tidy');
  });
});
