import { Construct } from 'constructs';
import { Aliases, Grant } from './aliases';
import { FunctionTopology } from '../../../contract/topology';
import { Checker } from '../../core/checks/checker';
import { endpointOf } from '../../core/destination';
import { unlessEmpty } from '../../core/objects/metadata';
import { namespaceOf } from '../../core/objects/references';

/**
 * Options for `grantInvoke`.
 */
export interface InvokeOptions {
  /**
   * The name that the caller's handler passes to `context.invoke`, `context.workflow` or `workflow.invoke`.
   *
   * @default - the id of the function or workflow that is called
   */
  readonly alias?: string;
}

/** The functions and workflows that a function may call. */
export class Callees extends Aliases<Grant> {
  constructor(scope: Construct) {
    super(new Checker(scope), namespaceOf(scope), 'Invoke');
  }

  public toTopology(): FunctionTopology['invokes'] {
    return unlessEmpty(this.grants.map(({ alias, ref }) => ({ alias, to: endpointOf({ ref }) })));
  }
}
