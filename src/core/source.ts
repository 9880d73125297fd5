import { Construct } from 'constructs';
import { DeliveryOptions } from './delivery';
import { ITarget } from './target';

/**
 * Something that calls a trigger's target.
 */
export interface ISource {
  /**
   * Binds the target, and creates the objects that call it below `context.scope`.
   */
  bindSource(context: SourceContext): SourceConfig;
}

/**
 * The trigger that a source is bound to.
 */
export interface SourceContext {
  /**
   * The trigger.
   */
  readonly scope: Construct;

  /**
   * The trigger's name, for its objects.
   */
  readonly name: string;

  /**
   * The labels for its objects.
   */
  readonly labels: Record<string, string>;

  /**
   * What to call.
   */
  readonly target: ITarget;

  /**
   * What to do when a call fails.
   *
   * @default - the source's defaults
   */
  readonly delivery?: DeliveryOptions;

  /**
   * Where the target's replies go.
   *
   * @default - wherever the source sends them
   */
  readonly replyTo?: ITarget;

  /**
   * Whether this trigger may be part of a loop.
   *
   * @default false
   */
  readonly allowLoop?: boolean;
}

/**
 * What a source did with a trigger's props. The trigger refuses those that were given and not used.
 */
export interface SourceConfig {
  /**
   * What to call the source in an error, such as `Source.ping`.
   */
  readonly description: string;

  /**
   * Whether `delivery` was used.
   *
   * @default false
   */
  readonly supportsDelivery?: boolean;

  /**
   * Whether `replyTo` was used.
   *
   * @default false
   */
  readonly supportsReplyTo?: boolean;
}
