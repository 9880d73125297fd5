import type { App, Chart } from 'cdk8s';
import { LocalError } from '../local';

/** The objects of a chart, or of all the charts of an app. Throws what the synth would. */
export function manifestsOf(scope: Chart | App): object[] {
  // By shape, as a project may have more than one copy of cdk8s.
  const { charts = [scope as Chart] } = (scope ?? {}) as Partial<App>;
  if (!charts.every((chart) => typeof chart?.toJson === 'function')) {
    throw new LocalError("cdk8s-fn/testing takes a Chart or an App, such as new MyChart(Testing.app(), 'app').");
  }
  return JSON.parse(JSON.stringify(charts.flatMap((chart) => chart.toJson())));
}
