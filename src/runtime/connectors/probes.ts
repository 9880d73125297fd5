import { once } from 'node:events';
import { createServer } from 'node:http';
import type { Connector } from './connector';
import { ConnectorEnv } from '../../contract/connector';
import { METRICS_PORT, RuntimePath } from '../../contract/pod-layout';
import { RuntimeEnv } from '../../contract/runtime-config';
import { integerEnv } from '../shared/environment';
import { metricFamily, METRICS_TYPE, START_TIME } from '../shared/metric-family';

/** Serves the kubelet's probes and Prometheus' metrics. */
export async function serveProbes(connector: Connector, trigger: string): Promise<void> {
  const server = createServer(({ url }, response) => {
    if (url === RuntimePath.METRICS) {
      response.writeHead(200, { 'content-type': METRICS_TYPE }).end(metricsOf(connector, trigger));
    } else if (url === RuntimePath.READY) {
      response.writeHead(connector.isReady ? 200 : 503).end();
    } else {
      response.writeHead(url === RuntimePath.LIVE ? 200 : 404).end();
    }
  });
  const port = integerEnv(ConnectorEnv.PROBE_PORT, METRICS_PORT);
  await once(server.listen(port, process.env[RuntimeEnv.HOST]), 'listening');
}

function metricsOf({ feed }: Connector, trigger: string): string {
  const { lag, problem } = feed.state;
  const sample = (value: number, more: string = ''): string => `{trigger="${trigger}"${more}} ${value}`;
  return [
    ...metricFamily('source_up', 'gauge', 'Whether the source is being read.', [
      sample(Number(feed.hasConnected && problem === undefined)),
    ]),
    ...metricFamily('source_lag', 'gauge', 'Records that have not been read.', lag === undefined ? [] : [sample(lag)]),
    ...metricFamily('source_records_total', 'counter', 'Records that were stored, by what they became.', [
      sample(feed.stored.events, ',outcome="event"'),
      sample(feed.stored.deadLetters, ',outcome="dead"'),
    ]),
    ...metricFamily('source_failures_total', 'counter', 'Connections that failed or broke.', [sample(feed.failures)]),
    ...START_TIME,
    '',
  ].join('\n');
}
