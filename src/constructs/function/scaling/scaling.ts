import { BacklogOptions, bindBacklog } from './backlog';
import { createDeployment } from './deployment';
import { AutoscaledOptions, bindHpa } from './hpa';
import { bindKeda, KedaOptions } from './keda';
import { bindKnative, KnativeOptions } from './knative';
import { bindOnDemand, OnDemandOptions } from './on-demand/on-demand';
import { Workload, WorkloadContext } from './workload';
import { Checker } from '../../core/checks/checker';
import { checkOptions } from '../../core/checks/options';
import { FrontKind } from '../front';

/**
 * How the number of a function's pods is chosen, for the `scaling` prop.
 *
 * @see /docs/scaling.md
 * @example
 * new Function(chart, 'search', { code, runtime, scaling: Scaling.autoscaled({ min: 2, max: 20 }) });
 */
export class Scaling {
  /**
   * Scales on CPU, memory or custom metrics, with a HorizontalPodAutoscaler.
   *
   * On a cluster with no metrics server, the function stays at `min` pods.
   */
  public static autoscaled(options: AutoscaledOptions = {}): Scaling {
    return new Scaling((context) =>
      bindHpa(context, checkOptions(new Checker(context.scope), 'AutoscaledOptions', options)),
    );
  }

  /**
   * Always runs this many pods.
   */
  public static fixed(replicas: number): Scaling {
    return new Scaling((context) => {
      new Checker(context.scope).integer('Scaling.fixed()', replicas ?? NaN);
      return createDeployment(context, { min: replicas, max: replicas }, replicas);
    });
  }

  /**
   * Scales on calls and on waiting events, down to zero pods. A call waits while a pod starts. Needs nothing installed.
   *
   * The chart gets one small pod, the waker, for all such functions.
   */
  public static onDemand(options: OnDemandOptions = {}): Scaling {
    return new Scaling(
      (context) => bindOnDemand(context, checkOptions(new Checker(context.scope), 'OnDemandOptions', options)),
      'waker',
    );
  }

  /**
   * Scales on something outside the pods, such as a queue, and can scale to zero. Needs KEDA.
   */
  public static keda(options: KedaOptions): Scaling {
    return new Scaling((context) =>
      bindKeda(context, checkOptions(new Checker(context.scope), 'KedaOptions', options)),
    );
  }

  /**
   * Scales on the events that wait for the function on JetStream, down to zero pods. Needs KEDA.
   *
   * @see /docs/scaling.md
   */
  public static onBacklog(options: BacklogOptions = {}): Scaling {
    return new Scaling((context) =>
      bindBacklog(context, checkOptions(new Checker(context.scope), 'BacklogOptions', options)),
    );
  }

  /**
   * Scales on the number of calls, down to zero pods. A call waits while a pod starts. Needs Knative Serving.
   */
  public static knative(options: KnativeOptions = {}): Scaling {
    return new Scaling(
      (context) => bindKnative(context, checkOptions(new Checker(context.scope), 'KnativeOptions', options)),
      'serving',
    );
  }

  /** @internal */
  public readonly _front: FrontKind;

  private constructor(
    private readonly binder: (context: WorkloadContext) => Workload,
    front: FrontKind = 'service',
  ) {
    this._front = front;
  }

  /** @internal */
  public _bind(context: WorkloadContext): Workload {
    return this.binder(context);
  }
}
