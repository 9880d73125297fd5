import pLimit from 'p-limit';
import { assemble, DEPENDENCIES_LABEL, Document, indexOf } from './assemble';
import { buildCodeLayer } from './layers/code';
import { glibcOf } from './layers/glibc';
import { buildGoLayers } from './layers/go';
import { BuiltLayer, LayerBuilder, Target } from './layers/layer-builder';
import { buildNpmLayers } from './layers/npm';
import { buildWheelLayers } from './layers/wheels';
import { Blob, blobOf, Layer } from './oci';
import { Progress } from './progress';
import { RegistryClient } from './registry/client';
import { parseReference } from './registry/reference';
import { Repository } from './registry/repository';
import { readImage, Variant } from './remote-image';
import { stateOfImage } from './tags';
import { DEFAULT_PLATFORMS, Dependencies, ImageBuild, TAG_DIGEST_LENGTH } from '../contract/image-build';
import { RunnerError } from '../kube/errors';

/** Builds and pushes images. What several of them share is read, built and uploaded once. */
export class Pusher {
  private readonly work = new Map<string, Promise<unknown>>();
  /** Functions with the same code have the same index, and docker-registry fails if it is written twice at once. */
  private readonly tagging = pLimit(1);

  public constructor(
    private readonly client: RegistryClient,
    private readonly builder: LayerBuilder,
    private readonly progress: Progress,
  ) {}

  /** Writes the tag last, so that a tag which exists is a whole image. Says whether it was this push that wrote it. */
  public async push(build: ImageBuild): Promise<boolean> {
    const reference = parseReference(build.image);
    const target = this.client.repository(reference, 'push');
    const source = this.client.repository(parseReference(build.base), 'pull');
    const reading = this.readBase(build, source);
    const dependencies = this.dependencyLayers(build, reading, target);
    const [bases, layers, code] = await Promise.all([reading, dependencies, buildCodeLayer(build, this.builder)]);

    const images = await Promise.all(
      bases.map(async (base, index): Promise<[Variant, Document]> => {
        const { config, manifest } = assemble(build, base, [...layers.slice(index, index + 1), code]);
        const copies = base.layers.map((layer) => ({ ...layer, read: () => source.streamBlob(layer) }));
        await Promise.all([
          ...copies.map((blob) => this.upload(target, blob, source.host === target.host ? source : undefined)),
          this.upload(target, code),
          this.upload(target, blobOf(config.content)),
        ]);
        await this.once(['manifest', target.name, manifest.digest], () =>
          target.putManifest(manifest.digest, manifest.mediaType, manifest.content),
        );
        return [base, manifest];
      }),
    );

    const isWhole = async (): Promise<boolean> => (await stateOfImage(target, reference.version)) === 'whole';
    // Another run may have pushed it meanwhile, and a registry with immutable tags then refuses ours.
    if (await isWhole()) return false;
    const { mediaType, content } = indexOf(images);
    try {
      await this.tagging(() => target.putManifest(reference.version, mediaType, content));
      return true;
    } catch (error) {
      const isRefusal = error instanceof RunnerError && /answered 4|may not push/.test(error.message);
      if (isRefusal && (await isWhole())) return false;
      throw error;
    }
  }

  private readBase({ base, platforms }: ImageBuild, source: Repository): Promise<Variant[]> {
    return this.once(['base', base, platforms], async () => {
      const wanted = platforms ?? DEFAULT_PLATFORMS;
      const variants = await readImage(source, parseReference(base).version, wanted);
      if (variants === undefined) {
        throw new RunnerError('registry', `The base image ${base} does not exist. Correct the runtime's \`image\`.`);
      }
      const lacking = wanted.filter((platform) => !variants.some((variant) => variant.platform === platform));
      if (platforms ? lacking.length > 0 : variants.length === 0) {
        throw new RunnerError(
          'registry',
          `The base image ${base} is not built for ${lacking.join(' or ')}. Use another, or change \`platforms\`.`,
        );
      }
      return variants;
    });
  }

  /** One for each base, or none at all. They are in the target when this ends. */
  private async dependencyLayers(build: ImageBuild, reading: Promise<Variant[]>, target: Repository): Promise<Layer[]> {
    const { dependencies, platforms } = build;
    if (dependencies === undefined) return [];
    return this.once(['dependencies', target.name, dependencies.digest, platforms], async () => {
      const [bases, earlier] = await Promise.all([reading, this.earlierImage(build, target)]);
      const reused = bases.flatMap(({ platform }): Layer | never[] => {
        const image = earlier.find((variant) => variant.platform === platform);
        return image ? { ...image.layers.at(-2)!, diffId: image.config.rootfs.diff_ids.at(-2)! } : [];
      });
      if (reused.length === bases.length) return reused;

      const targets = bases.map((base): Target => ({
        platform: base.platform,
        libc: libcOf(build, base),
        glibc: glibcOf(build.base, base.config),
      }));
      const layers = await this.once(['install', dependencies.digest, platforms], () =>
        this.progress.during(
          `${dependencies.kind === 'go' ? 'compiling' : 'installing the packages of'} ${functionOf(build)}`,
          () => buildDependencyLayers(dependencies, targets, this.builder),
        ),
      );
      await Promise.all(layers.map((layer) => this.upload(target, layer)));
      return layers;
    });
  }

  /** An image in the repository with the same dependencies, which saves installing them. */
  private async earlierImage({ dependencies, platforms }: ImageBuild, target: Repository): Promise<Variant[]> {
    const { digest } = dependencies!;
    try {
      const tag = await target.findTag((name) => name.split('-').at(-2) === digest.slice(0, TAG_DIGEST_LENGTH));
      const variants = (tag && (await readImage(target, tag, platforms ?? DEFAULT_PLATFORMS))) || [];
      const usable = await Promise.all(
        variants.map(
          async ({ config, layers }) =>
            config.config?.Labels?.[DEPENDENCIES_LABEL] === digest && (await target.hasBlob(layers.at(-2)!)),
        ),
      );
      return variants.filter((_, index) => usable[index]);
    } catch {
      // A new repository has no list of tags, and some logins may not read it. Installing gives the same layer.
      return [];
    }
  }

  private upload(target: Repository, blob: Blob, source?: Repository): Promise<void> {
    return this.once(['upload', target.name, blob.digest], async () => {
      if (!(await target.hasBlob(blob))) {
        await this.progress.uploading(blob, (counted) => target.putBlob(counted, source));
      }
    });
  }

  private once<T>(parts: readonly unknown[], task: () => Promise<T>): Promise<T> {
    const key = JSON.stringify(parts);
    if (!this.work.has(key)) this.work.set(key, task());
    return this.work.get(key) as Promise<T>;
  }
}

function buildDependencyLayers(
  dependencies: Dependencies,
  targets: readonly Target[],
  builder: LayerBuilder,
): Promise<BuiltLayer[]> {
  switch (dependencies.kind) {
    case 'npm':
      return buildNpmLayers(dependencies, targets, builder);
    case 'pip':
      return buildWheelLayers(dependencies, targets, builder);
    case 'go':
      return buildGoLayers(dependencies, targets, builder);
  }
}

export function functionOf({ image }: Pick<ImageBuild, 'image'>): string {
  return parseReference(image).version.split('-').slice(0, -2).join('-');
}

/** An image does not say which C library it has. Alpine, the one common base with musl, shows in its name or its history. */
function libcOf(build: ImageBuild, { config }: Variant): Target['libc'] {
  const isAlpine =
    /alpine|musl/.test(build.base.replace(/.*\//, '')) ||
    config.history?.some((step) => step.created_by?.includes('alpine-minirootfs'));
  return isAlpine ? 'musl' : 'glibc';
}
