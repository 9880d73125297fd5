import { Construct } from 'constructs';
import { Aliases } from './aliases';
import { Endpoint, FunctionTopology } from '../../../contract/topology';
import { Checker } from '../../core/checks/checker';
import { endpointOf } from '../../core/destination';
import { checkEventType, Flow } from '../../core/events/flow';
import { PublishGrant } from '../../core/events/publisher';
import { unlessEmpty } from '../../core/objects/metadata';
import { namespaceOf } from '../../core/objects/references';

/** The channels, brokers and sequences that a function may publish to. */
export class Publications extends Aliases<PublishGrant> {
  constructor(private readonly scope: Construct) {
    super(new Checker(scope), namespaceOf(scope), 'Publish');
  }

  public addFrom(from: Endpoint, grant: PublishGrant): void {
    const check = new Checker(this.scope);
    const types = grant.types && check.nonEmpty('types', grant.types, 'event type, or be left out');
    types?.forEach((type) => checkEventType(check, 'types', type));
    const withTypes = (all: readonly string[] | undefined): PublishGrant => ({
      ...grant,
      types: all && [...new Set(all)].sort(),
    });
    if (this.add(withTypes(types), (earlier) => withTypes(earlier.types && types && [...earlier.types, ...types]))) {
      Flow.of(this.scope).addPublication({ scope: this.scope, from, to: endpointOf({ ref: grant.ref }), types });
    }
  }

  /** The aliases that take a delay. */
  public toDelays(): string[] | undefined {
    return unlessEmpty(this.grants.flatMap(({ alias, canDelay }) => (canDelay ? alias : [])));
  }

  public toTopology(): FunctionTopology['publishes'] {
    return unlessEmpty(this.grants.map(({ alias, ref, types }) => ({ alias, to: endpointOf({ ref }), types })));
  }
}
