const { App, Chart, Duration, Size } = require('cdk8s');
const { Auth, Cluster, Code, Function, HandlerStyle, Runtime, Scaling, Source, Trigger } = require('cdk8s-fn');
const { Cpu, Secret } = require('cdk8s-plus-27');

const { NAMESPACE, REGISTRY, BUSYBOX, VERSION } = process.env;
const NODE = Runtime.NODE_24.image;
// Like most servers, it listens on every address, and stops at once on SIGTERM.
const WIKI = `
  process.on('SIGTERM', () => process.exit());
  require('http').createServer(({ headers }, response) => {
    setTimeout(() => response.end('${VERSION} ' + headers['cdk8s-fn-subject']), 50);
  }).listen(3000, () => console.log('The wiki is up'));`;

const app = new App();
Cluster.configure(app, { imageRepository: `${REGISTRY}/${NAMESPACE}`, tlsInFront: true });
const chart = new Chart(app, 'app');
const auth = Auth.apiKey(Secret.fromSecretName(chart, 'keys', 'keys'));

function serve(name, props, routeAuth) {
  const small = { scaling: Scaling.fixed(1), resources: { cpu: { request: Cpu.millis(10) } } };
  const target = new Function(chart, name, { ...small, ...props });
  const source = Source.http({ host: `${name}.${NAMESPACE}.test`, auth: routeAuth });
  new Trigger(chart, `${name}-route`, { source, target });
  return target;
}

serve('go', { code: Code.fromAsset('go'), runtime: Runtime.go({ image: `${REGISTRY}/busybox:1` }) });
serve(
  'java',
  { code: Code.fromAsset('classes'), runtime: Runtime.server({ image: 'localhost/java:1', command: ['java', 'Server'] }) },
  auth,
);
const script = serve('script', {
  code: Code.fromAsset('script.sh'),
  runtime: Runtime.shell({ image: BUSYBOX }),
  timeout: Duration.seconds(4),
  // Less than the copy of Node takes.
  resources: { memory: { limit: Size.mebibytes(96) } },
});
serve('lambda', { code: Code.fromAsset('lambda'), runtime: Runtime.PYTHON_3_13, handlerStyle: HandlerStyle.LAMBDA });
serve(
  'chat',
  {
    code: Code.fromAsset('chat'),
    runtime: Runtime.server({ image: NODE, command: ['node', 'chat.cjs'] }),
    timeout: Duration.minutes(10),
    env: { VERSION },
  },
  auth,
);
serve('wiki', { code: Code.fromImage(NODE, { command: ['node', '-e', WIKI], port: 3000 }) }, auth).allowFrom(script);
app.synth();
