import { AssetOptions } from './packaging/asset-options';
import { bindImage, ImageOptions } from './pod/image-program';
import { CodeContext, Program } from './pod/program';
import { bindAsset, bindInline } from './pod/source-program';

/**
 * The code that a function runs: a file or folder, a string, or an image.
 *
 * @see /docs/code.md
 * @example
 * new Function(chart, 'bundled', { code: Code.fromAsset('functions/prices.ts'), runtime });
 * new Function(chart, 'prebuilt', { code: Code.fromImage('example.com/shop/search:1.4') });
 */
export class Code {
  /**
   * Takes JavaScript (CommonJS or ESM), Python, Go or shell source from a string.
   *
   * The source is not bundled, so it can import only what the runtime's image has.
   */
  public static fromInline(source: string): Code {
    return new Code((context) => bindInline(context, source));
  }

  /**
   * Takes code from a file or folder, relative to the app's working directory.
   *
   * TypeScript and JavaScript are bundled with their npm packages. Python is shipped with its requirements.
   * Go is compiled into an image.
   */
  public static fromAsset(path: string, options: AssetOptions = {}): Code {
    return new Code((context) => bindAsset(context, path, options));
  }

  /**
   * Runs an image of your own, which needs no `runtime`.
   *
   * For a `Function`, the image must serve HTTP. For a `JobFunction`, it must run to completion.
   */
  public static fromImage(image: string, options: ImageOptions = {}): Code {
    return new Code((context) => bindImage(context, image, options), true);
  }

  /** @internal */
  public readonly _isImage: boolean;

  private constructor(
    private readonly binder: (context: CodeContext) => Program,
    isImage: boolean = false,
  ) {
    this._isImage = isImage;
  }

  /** @internal */
  public _bind(context: CodeContext): Program {
    return this.binder(context);
  }
}
