import { Chart, ChartProps, Duration } from 'cdk8s';
import { Code, Function, Runtime, Scaling, Source, Trigger, Workflow } from 'cdk8s-fn';
import { Construct } from 'constructs';

export interface ApprovalChartProps extends ChartProps {
  /** How long an order waits for its approval. Three days by default. */
  readonly patience?: Duration;
}

export class ApprovalChart extends Chart {
  constructor(scope: Construct, id: string, props: ApprovalChartProps = {}) {
    super(scope, id, props);
    const runtime = Runtime.NODE_24;
    const code = (name: string): Code => Code.fromAsset(`${__dirname}/functions/${name}.ts`);

    const order = new Workflow(this, 'order', {
      code: code('order'),
      runtime,
      scaling: Scaling.onDemand(),
      env: { PATIENCE_SECONDS: String((props.patience ?? Duration.days(3)).toSeconds()) },
    });
    const bank = new Function(this, 'bank', { code: code('bank'), runtime, scaling: Scaling.fixed(1) });
    const desk = new Function(this, 'desk', { code: code('desk'), runtime });
    bank.grantInvoke(order);
    order.grantInvoke(desk);

    const host = 'approval.localhost';
    new Trigger(this, 'place', { source: Source.http({ host, path: '/orders', methods: ['POST'] }), target: order });
    new Trigger(this, 'review', { source: Source.http({ host, path: '/desk/{id}' }), target: desk });
    new Trigger(this, 'statement', { source: Source.http({ host, path: '/bank', methods: ['GET'] }), target: bank });
  }
}
