import { Chart, ChartProps } from 'cdk8s';
import { Cluster, Code, Eventing, Function, Runtime, Scaling, Source, Trigger } from 'cdk8s-fn';
import { Construct } from 'constructs';

export class WatcherChart extends Chart {
  constructor(scope: Construct, id: string, props?: ChartProps) {
    super(scope, id, props);
    Cluster.configure(this, { eventing: Eventing.jetStream() });

    const report = new Function(this, 'report', {
      code: Code.fromAsset(`${__dirname}/functions/report.ts`),
      runtime: Runtime.NODE_24,
      scaling: Scaling.fixed(1),
    });

    new Trigger(this, 'on-event', {
      source: Source.kubernetes({ resources: [{ apiVersion: 'v1', kind: 'Event' }], wholeObjects: true }),
      target: report,
    });
  }
}
