/** The chart that cdk8s wrote to a file or folder of this name, without the position and the hash that it may have added. */
export function chartOfOutput(name: string): string {
  return name
    .replace(/(\.k8s)?\.ya?ml$/, '')
    .replace(/^\d{4}-/, '')
    .replace(/-c8[0-9a-f]{6}$/, '');
}

/** The name that a chart's id or path has in the output. */
export function chartOfId(id: string): string {
  return id
    .toLowerCase()
    .replaceAll('/', '-')
    .replace(/[^-_.0-9a-z]/g, '');
}
