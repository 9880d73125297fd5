// How the go command is run, which synth, an image's build and a local run must agree on.
import type { GoFlags } from '../contract/go-build';

/** As Go names them. */
export interface GoPlatform {
  readonly os: string;
  readonly architecture: string;
}

export const NO_GO = 'Go is not installed: there is no `go` on PATH. Install it from https://go.dev/dl.';

/** The user's own variables stay, as they lead to private modules. Those that would change the program do not. */
export function goEnv(platform: GoPlatform | undefined, cwd: string): NodeJS.ProcessEnv {
  return {
    ...process.env,
    PWD: cwd,
    GO111MODULE: 'on',
    CGO_ENABLED: '0',
    // An empty value would give way to that of `go env -w`.
    GOFLAGS: '-buildvcs=false',
    GOAMD64: 'v1',
    GOARM64: 'v8.0',
    GOPPC64: 'power8',
    ...(platform && { GOOS: platform.os, GOARCH: platform.architecture }),
  };
}

/** The flags that choose a program's files. `timetzdata` has time zones work in any image. */
export function selectionFlags({ tags, mod }: GoFlags): string[] {
  return [`-tags=${tags ? `${tags},` : ''}timetzdata`, ...(mod ? [`-mod=${mod}`] : [])];
}

export function needsCgo(packages: readonly string[]): string {
  return (
    `${packages.join(' and ')} ${packages.length > 1 ? 'need' : 'needs'} cgo, and Go functions are built without it. ` +
    'Use a package in pure Go, or build the program yourself and run it with Runtime.server().'
  );
}

export function localGoPlatform(): GoPlatform {
  const names: Readonly<Record<string, string>> = { win32: 'windows', x64: 'amd64', ia32: '386', ppc64: 'ppc64le' };
  const [os, architecture] = [process.platform, process.arch].map((name) => names[name] ?? name);
  return { os, architecture };
}
