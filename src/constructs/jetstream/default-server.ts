import { Chart } from 'cdk8s';
import { IConstruct } from 'constructs';
import { JetStream, MAX_NAME_LENGTH } from './jetstream';
import { clusterOf } from '../core/cluster';
import { IJetStream } from '../core/events/event-backend';
import { nameInChart } from '../core/objects/names';

/** It has the library's prefix, so that a user's own construct may be called "events". */
const ID = 'cdk8s-fn-events';

/** The server that the cluster's `eventing` names, or else the chart's own, which the first call creates. */
export function defaultJetStream(scope: IConstruct): IJetStream {
  return clusterOf(scope).eventing?._jetStream()?.server ?? chartJetStream(scope);
}

export function chartJetStream(scope: IConstruct): JetStream {
  const chart = Chart.of(scope);
  return (
    (chart.node.tryFindChild(ID) as JetStream | undefined) ??
    new JetStream(chart, ID, { name: nameInChart(chart, 'events', MAX_NAME_LENGTH) })
  );
}
