import { Chart, ChartProps } from 'cdk8s';
import { Cluster, Code, Eventing, Function, Runtime, Sequence, Source, Trigger, Warnings } from 'cdk8s-fn';
import { Construct } from 'constructs';

export class SignupChart extends Chart {
  constructor(scope: Construct, id: string, props?: ChartProps) {
    super(scope, id, props);
    Cluster.configure(this, { eventing: Eventing.KNATIVE });
    const node = { code: Code.fromAsset(`${__dirname}/functions/signup.ts`), runtime: Runtime.NODE_24 };

    const receive = new Function(this, 'receive', { ...node, handler: 'receive' });
    const normalize = new Function(this, 'normalize', {
      ...node,
      handler: 'normalize',
      replyType: 'signup.normalized',
    });
    const score = new Function(this, 'score', {
      code: Code.fromAsset(`${__dirname}/functions/score.py`),
      runtime: Runtime.PYTHON_3_13,
      replyType: 'signup.scored',
    });
    const welcome = new Function(this, 'welcome', { ...node, handler: 'welcome' });

    const signups = new Sequence(this, 'signups', {
      steps: [normalize, score],
      replyTo: welcome,
      // Knative drops a signup that keeps failing. To keep it, name a `deadLetter` instead.
      delivery: { discardFailed: true },
    });
    signups.grantPublish(receive, { types: ['signup.received'] });
    // In production, give the sequence a Kafka class instead.
    Warnings.of(signups).acknowledge('in-memory');

    new Trigger(this, 'api', { source: Source.http({ host: 'signup.localhost', methods: ['POST'] }), target: receive });
  }
}
