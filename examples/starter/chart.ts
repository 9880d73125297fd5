import { Chart, ChartProps } from 'cdk8s';
import { Cluster, Code, Eventing, Function, Runtime, Source, Trigger } from 'cdk8s-fn';
import { Construct } from 'constructs';

export class AppChart extends Chart {
  constructor(scope: Construct, id: string, props?: ChartProps) {
    super(scope, id, props);
    // Channels keep their events on disk. The chart gets a server for that with its first channel.
    Cluster.configure(this, { eventing: Eventing.jetStream() });

    const hello = new Function(this, 'hello', {
      code: Code.fromAsset('functions/hello.ts'),
      runtime: Runtime.NODE_24,
    });

    new Trigger(this, 'web', { source: Source.http({ host: 'hello.example.com', path: '/hello' }), target: hello });
  }
}
