import { ISecret } from 'cdk8s-plus-27';
import { Construct } from 'constructs';
import { AwsKey } from '../../../contract/inputs/aws';
import { Checker } from '../../core/checks/checker';
import { localName, namespaceOf } from '../../core/objects/references';
import { EnvVar } from '../../core/pods/container';
import { SourceSecret } from '../connector';

/** The `secrets` of a connector that signs in to AWS. With no Secret there are none, and it uses the pod's identity. */
export function awsSecrets(scope: Construct, credentials: ISecret | undefined): Record<string, SourceSecret> {
  if (credentials === undefined || nameOf(scope, credentials) === '') return {};
  // It has been checked, and a mistake would be reported again for each key.
  const secret = { name: credentials.name } as ISecret;
  return Object.fromEntries(
    Object.values(AwsKey).map((key) => [
      key,
      { prop: 'credentials', value: { secret, key }, isOptional: key === AwsKey.TOKEN || undefined },
    ]),
  );
}

/** The same keys as variables, which the AWS SDK reads by itself. */
export function awsEnv(scope: Construct, credentials: ISecret | undefined): EnvVar[] {
  if (credentials === undefined) return [];
  const name = nameOf(scope, credentials);
  return Object.values(AwsKey).map((key) => ({
    name: key,
    valueFrom: { secretKeyRef: { name, key, optional: key === AwsKey.TOKEN || undefined } },
  }));
}

function nameOf(scope: Construct, credentials: ISecret): string {
  return localName(new Checker(scope), 'credentials', credentials, namespaceOf(scope));
}
