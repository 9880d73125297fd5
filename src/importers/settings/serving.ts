import { FunctionModel } from '../model';

/** What Knative Serving gives a call by default. */
export const SERVING_TIMEOUT_SECONDS = 300;

/** Serving publishes a Service under the cluster's domain, which no input names. Ours is private until a trigger does. */
export function noteUnpublished({ origin }: FunctionModel): void {
  origin.supply(
    "Knative published this function under the cluster's domain, and now it is private. To publish it, add a trigger with Source.http({ host }).",
  );
}
