import { Chart, ChartProps } from 'cdk8s';
import { Cluster, Code, Eventing, Function, Runtime, Scaling, Source, Trigger } from 'cdk8s-fn';
import { Construct } from 'constructs';

const KAFKA = 'kafka-bootstrap.kafka:9092';
const TOPIC = 'clicks';
const GROUP = 'click-counter';

export class ClicksChart extends Chart {
  constructor(scope: Construct, id: string, props?: ChartProps) {
    super(scope, id, props);
    Cluster.configure(this, { eventing: Eventing.KNATIVE });

    // Records that find no pod are retried and stay in the lag, which makes KEDA start one.
    const count = new Function(this, 'count', {
      code: Code.fromAsset(`${__dirname}/functions/count.ts`),
      runtime: Runtime.NODE_24,
      scaling: Scaling.keda({
        min: 0,
        max: 12,
        scalers: [
          {
            type: 'kafka',
            metadata: { bootstrapServers: KAFKA, topic: TOPIC, consumerGroup: GROUP, lagThreshold: '50' },
          },
        ],
      }),
    });

    new Trigger(this, 'on-click', {
      source: Source.kafka({ bootstrapServers: [KAFKA], topics: [TOPIC], consumerGroup: GROUP }),
      target: count,
      // A click that keeps failing is not counted. To keep it, name a `deadLetter` instead.
      delivery: { discardFailed: true },
    });
  }
}
