import { Construct } from 'constructs';
import { DeliveryOptions } from './events/delivery';
import { ITarget } from './target';

/**
 * Something that calls a trigger's target. Implement it to add a source of your own.
 */
export interface ISource {
  /**
   * Binds the target, and creates the objects that call it below `context.scope`.
   */
  bindSource(context: SourceContext): SourceConfig;
}

/**
 * What a trigger passes to its source.
 */
export interface SourceContext {
  /**
   * The trigger. Create the source's objects in this scope.
   */
  readonly scope: Construct;

  /**
   * The trigger's name, for its objects.
   */
  readonly name: string;

  /**
   * The labels to put on the source's objects.
   */
  readonly labels: Record<string, string>;

  /**
   * The target to call.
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
 * What a source tells its trigger. The trigger reports an error for a prop that was given and that the source does not
 * support.
 */
export interface SourceConfig {
  /**
   * The source's name in error messages, such as `Source.ping`.
   */
  readonly description: string;

  /**
   * Whether the source honours `delivery`.
   *
   * @default false
   */
  readonly supportsDelivery?: boolean;

  /**
   * Whether the source honours `replyTo`.
   *
   * @default false
   */
  readonly supportsReplyTo?: boolean;
}
