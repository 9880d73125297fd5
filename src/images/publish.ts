import { setMaxListeners } from 'node:events';
import pLimit from 'p-limit';
import { LayerBuilder } from './layers/layer-builder';
import { Progress } from './progress';
import { functionOf, Pusher } from './pusher';
import { RegistryClient } from './registry/client';
import { parseReference } from './registry/reference';
import type { Access } from './registry/repository';
import { stateOfImage, tagPlatforms } from './tags';
import type { PublishOptions, PublishResult } from './types';
import { IMAGE_BUILDS_FOLDER, ImageBuild } from '../contract/image-build';
import { RunnerError, errorOf, fileProblem, interrupted } from '../kube/errors';
import { builtImageOf } from '../kube/manifests/image-builds';
import type { Manifest, RunnerEvent } from '../kube/types';

interface Wanted {
  readonly image: string;
  readonly build?: ImageBuild;
  /** Whether to go on if the registry cannot be asked. */
  readonly isTrusted: boolean;
}

const PATIENT = { tries: 4, idleMs: 120_000 };
/** A rollback must not wait for a registry that is down. */
const IMPATIENT = { tries: 1, idleMs: 3000 };
const CONCURRENT_CHECKS = 16;
const CONCURRENT_BUILDS = 4;

/** Builds and pushes the manifests' images, skipping those that the registry has. It needs no cluster. */
export function publish(options: PublishOptions): Promise<PublishResult> {
  return publishMissing(options, () => false);
}

/**
 * @param isTrusted Whether an image was probably published before, so that a registry which cannot be asked is only a warning.
 * @internal
 */
export async function publishMissing(
  { manifests, signal, onEvent }: PublishOptions,
  isTrusted: (manifest: Manifest) => boolean,
): Promise<PublishResult> {
  const wanted = new Map<string, Wanted>();
  for (const manifest of manifests) {
    const image = builtImageOf(manifest.object);
    if (image !== undefined) wanted.set(image, { image, build: manifest.imageBuild, isTrusted: isTrusted(manifest) });
  }
  if (wanted.size === 0) return { images: [] };

  const publication = new Publication(signal, onEvent);
  try {
    const pushed = await publication.push(await publication.findMissing([...wanted.values()]));
    return {
      images: [...wanted.keys()].map((image) => ({
        function: functionOf({ image }),
        image,
        status: pushed.has(image) ? 'pushed' : 'present',
      })),
    };
  } catch (error) {
    if (signal?.aborted) throw interrupted();
    if ((error as NodeJS.ErrnoException).syscall === undefined) throw error;
    throw new RunnerError(
      'input',
      `An image cannot be built: ${fileProblem(error)} (${(error as NodeJS.ErrnoException).path ?? 'in TMPDIR'}).`,
    );
  } finally {
    await publication.close();
  }
}

class Publication {
  private readonly controller = new AbortController();
  private readonly signal: AbortSignal;
  private readonly client: RegistryClient;
  private readonly impatientClient: RegistryClient;
  private readonly builder: LayerBuilder;
  private readonly warnings = new Set<string>();

  public constructor(
    outer: AbortSignal | undefined,
    private readonly onEvent: PublishOptions['onEvent'],
  ) {
    const signal = (this.signal = AbortSignal.any([this.controller.signal, ...(outer ? [outer] : [])]));
    setMaxListeners(0, signal);
    this.client = new RegistryClient({ signal, ...PATIENT, warn: (message) => this.warn(message) });
    this.impatientClient = new RegistryClient({ signal, ...IMPATIENT });
    this.builder = new LayerBuilder(signal, (message) => this.warn(message));
  }

  /** Those that cannot be pulled. It reads each index, and asks for each of its platforms. */
  public async findMissing(wanted: readonly Wanted[]): Promise<ImageBuild[]> {
    const unreachable = new Set<string>();
    const present = await pLimit(CONCURRENT_CHECKS).map(wanted, async ({ image, build, isTrusted }) => {
      const reference = parseReference(image);
      const isWhole = async (client: RegistryClient, access: Access): Promise<boolean> =>
        (await stateOfImage(client.repository(reference, access), reference.version)) === 'whole';
      if (!isTrusted) return isWhole(this.client, build ? 'push' : 'pull');
      if (unreachable.has(reference.host)) return true;
      try {
        return await isWhole(this.impatientClient, 'pull');
      } catch (error) {
        if (this.signal.aborted || !(error instanceof RunnerError)) throw error;
        unreachable.add(reference.host);
        this.warn(`Going on without knowing that ${reference.host} has the images. ${error.message}`);
        return true;
      }
    });
    const missing = wanted.filter((_, index) => !present[index]);
    const lost = missing.filter(({ build }) => build === undefined);
    if (lost.length > 0) throw errorOf('registry', lost.map(cannotBuild));
    return missing.map(({ build }) => build!);
  }

  /** Gives the images that it pushed. */
  public async push(builds: readonly ImageBuild[]): Promise<Set<string>> {
    const pushed = new Set<string>();
    if (builds.length === 0) return pushed;
    const progress = new Progress(builds.length, (event) => this.report(event));
    const pusher = new Pusher(this.client, this.builder, progress);
    // Functions with the same code have the same manifests, and docker-registry fails if one is written twice at once.
    const tagging = pLimit(1);
    await pLimit(CONCURRENT_BUILDS).map(builds, async (build) => {
      this.signal.throwIfAborted();
      try {
        const reference = parseReference(build.image);
        const target = this.client.repository(reference, 'push');
        const isRepair = (await stateOfImage(target, reference.version)) === 'broken';
        if ((await pusher.push(build)) || isRepair) pushed.add(build.image);
        await tagging(() => tagPlatforms(target, reference.version));
      } catch (error) {
        if (!(error instanceof RunnerError)) throw error;
        throw new RunnerError(error.code, `The image of ${functionOf(build)} was not published. ${error.message}`);
      }
      progress.finishImage();
    });
    return pushed;
  }

  /** Ends whatever a failure left running. */
  public async close(): Promise<void> {
    this.controller.abort(interrupted());
    this.client.close();
    this.impatientClient.close();
    await this.builder.close();
  }

  private warn(message: string): void {
    if (!this.warnings.has(message)) this.report({ type: 'warning', message });
    this.warnings.add(message);
  }

  private report(event: RunnerEvent): void {
    if (!this.signal.aborted) this.onEvent?.(event);
  }
}

function cannotBuild({ image }: Wanted): string {
  return (
    `The registry does not have ${image}, or has lost a part of it, and what to build it from is not here. ` +
    `Run \`cdk8s-fn publish\` in the project, at the commit that made these manifests, or keep the folder ${IMAGE_BUILDS_FOLDER} beside them.`
  );
}
