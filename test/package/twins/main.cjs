// The same app as main.py.
const { App, Chart, Duration, Size } = require('cdk8s');
const { Secret } = require('cdk8s-plus-27');
const {
  Auth, Broker, Cluster, Code, Eventing, Filter, Function, JobFunction, Runtime, Scaling, Source, Trigger, Workflow,
} = require('cdk8s-fn');

const app = new App();
Cluster.configure(app, { eventing: Eventing.jetStream() });
const chart = new Chart(app, 'shop', { namespace: 'shop' });
const python = Runtime.PYTHON_3_13;
const inline = Code.fromInline('def handler(event, context): return 1');
const typed = new Function(chart, 'typed', { code: Code.fromAsset('functions/typed.ts'), runtime: Runtime.NODE_24 });
const plain = new Function(chart, 'plain', { code: Code.fromInline('exports.handler = () => 1;'), runtime: Runtime.NODE_24 });
const hello = new Function(chart, 'hello', {
  code: Code.fromAsset('functions/hello.py'), runtime: python, env: { MODE: 'kind' },
  timeout: Duration.seconds(5), resources: { memory: { limit: Size.mebibytes(200) } }, scaling: Scaling.onDemand(),
});
const job = new JobFunction(chart, 'report', { code: inline, runtime: python });
const review = new Workflow(chart, 'review', { code: inline, runtime: python });
const orders = new Broker(chart, 'orders');
orders.grantPublish(typed);
plain.grantInvoke(review);
const auth = Auth.apiKey(Secret.fromSecretName(chart, 'keys', 'keys'));
const tlsSecret = Secret.fromSecretName(chart, 'tls', 'tls');
new Trigger(chart, 'web', { source: Source.http({ host: 'shop.example.com', auth, tlsSecret }), target: typed });
new Trigger(chart, 'placed', { source: Source.broker(orders, { filter: Filter.type('placed') }), target: hello });
new Trigger(chart, 'nightly', { source: Source.schedule('0 3 * * *'), target: job });
app.synth();
