import { Duration } from 'cdk8s';
import { IJetStream } from '../core/events/event-backend';
import { CommonFunctionProps } from '../function/common-props';
import { Spread } from '../function/pod/placement';
import { ProbeOptions } from '../function/pod/probes';
import { Scaling } from '../function/scaling/scaling';

/**
 * Props for `Workflow`. Its `runtime` must be Node or Python.
 */
export interface WorkflowProps extends CommonFunctionProps {
  /**
   * How the number of pods is chosen. A run that waits needs no pod, so `Scaling.onDemand()` suits most workflows.
   *
   * @default Scaling.autoscaled()
   */
  readonly scaling?: Scaling;

  /**
   * How long one try of one step may take. From 1 ms to 24 hours. A run as a whole has no limit.
   *
   * A stopping pod also gets this long to finish its steps.
   *
   * @default Duration.seconds(30)
   */
  readonly timeout?: Duration;

  /**
   * How many runs execute code at once, over all pods. From 1 to 10,000. Runs that wait do not count.
   *
   * @default 100
   */
  readonly maxConcurrency?: number;

  /**
   * How long an ended run is kept, with its result and its steps. At least 1 minute. After that, its id can start again.
   *
   * @default Duration.days(7)
   */
  readonly keepFinishedFor?: Duration;

  /**
   * The number that new runs get as `workflow.version`, and keep. 1 or more.
   *
   * Raise it with an edit that open runs must not meet, and have the code test it.
   *
   * @default 1
   */
  readonly version?: number;

  /**
   * The server that keeps the runs. They do not move when this changes.
   *
   * @default - the one that the cluster's `eventing` names, or else the chart's own
   */
  readonly jetStream?: IJetStream;

  /**
   * The settings of the pods' readiness, liveness and startup probes.
   *
   * @default - the runtime's own checks
   */
  readonly probes?: ProbeOptions;

  /**
   * How to spread the pods over zones or nodes.
   *
   * @default - as the scheduler sees fit
   */
  readonly spread?: Spread[];
}
