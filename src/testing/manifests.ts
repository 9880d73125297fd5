import type { App, Chart } from 'cdk8s';
import { IMAGE_BUILD, IMAGE_BUILDS, type ImageBuild } from '../contract/image-build';
import { Annotation } from '../contract/labels';
import { LocalError } from '../local';

interface Manifest {
  readonly metadata?: { readonly annotations?: Readonly<Record<string, string>> };
}

/** The objects of all the charts of the app that a chart is in. */
export function wholeAppOf(scope: Chart | App): object[] {
  return manifestsOf((scope.node?.root as App | undefined) ?? scope);
}

/** The objects of a chart, or of all the charts of an app. Throws what the synth would. */
export function manifestsOf(scope: Chart | App): object[] {
  // By shape, as a project may have more than one copy of cdk8s.
  const { charts = [scope as Chart] } = (scope ?? {}) as Partial<App>;
  if (!charts.every((chart) => typeof chart?.toJson === 'function')) {
    throw new LocalError("cdk8s-fn/testing takes a Chart or an App, such as new MyChart(Testing.app(), 'app').");
  }
  const objects: Manifest[] = JSON.parse(JSON.stringify(charts.flatMap((chart) => chart.toJson())));
  const builds = (
    charts[0]?.node?.root as undefined | { [IMAGE_BUILDS]?: ReadonlyMap<string | undefined, ImageBuild> }
  )?.[IMAGE_BUILDS];
  return objects.map((object) => ({
    ...object,
    [IMAGE_BUILD]: builds?.get(object.metadata?.annotations?.[Annotation.IMAGE]),
  }));
}
