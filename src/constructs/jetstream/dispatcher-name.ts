/** The name of the objects of a `JetStream`'s dispatcher. */
export function dispatcherName(jetStream: string): string {
  return `${jetStream}-dispatcher`;
}
