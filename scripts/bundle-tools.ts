export function bundleTools(): void {}
