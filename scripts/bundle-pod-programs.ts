export function bundlePodPrograms(): void {}
