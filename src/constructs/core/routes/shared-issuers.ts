import { JwtConfig } from '../../../contract/auth';
import { Checker } from '../checks/checker';

/** An issuer that gives anyone a token, for whichever audience they ask. */
interface SharedIssuer {
  readonly name: string;
  readonly issuer: RegExp;
  /** The claims that say whose token it is. A stranger can match any other, such as a branch's name. */
  readonly owners: RegExp;
  readonly example: string;
}

const SHARED_ISSUERS: readonly SharedIssuer[] = [
  {
    name: 'GitHub Actions',
    issuer: /^token\.actions\.githubusercontent\.com$/,
    owners: /^((repository(_owner)?|enterprise|actor)(_id)?|workflow_ref)$/,
    example: "claims: { repository: 'acme/shop' }",
  },
  {
    name: 'Google',
    issuer: /^accounts\.google\.com$/,
    owners: /^(email|hd|azp)$/,
    example: "claims: { email: 'caller@acme.iam.gserviceaccount.com' }",
  },
  {
    name: 'GitLab',
    issuer: /^gitlab\.com$/,
    owners: /^((job_)?(namespace|project)_(id|path)|user_(id|login|email)|email|groups_direct)$/,
    example: "claims: { project_path: 'acme/shop' }",
  },
  {
    name: 'Microsoft',
    issuer: /^login\.microsoftonline\.com\/(common|organizations|consumers|9188040d-6c67-4c5b-b112-36a304b66dad)\b/,
    owners: /^(tid|oid|azp)$/,
    example: "claims: { oid: 'OBJECT_ID' }",
  },
  {
    name: 'Buildkite',
    issuer: /^agent\.buildkite\.com$/,
    owners: /^(organization_(slug|id)|pipeline_id)$/,
    example: "claims: { organization_slug: 'acme' }",
  },
  {
    name: 'HCP Terraform',
    issuer: /^app\.terraform\.io$/,
    owners: /^terraform_(organization_(id|name)|(project|workspace)_id|full_workspace)$/,
    example: "claims: { terraform_organization_name: 'acme' }",
  },
  {
    name: 'Vercel',
    issuer: /^oidc\.vercel\.com$/,
    owners: /^(owner(_id)?|project_id)$/,
    example: "claims: { owner: 'acme' }",
  },
];

/** As `repo:*`, which ends before the name of any account. */
const ANY_ACCOUNT = /^[^:/]*[:/]\*$/;

export function checkSharedIssuer(check: Checker, { issuer, subjects, claims = {} }: JwtConfig): void {
  const address = String(issuer)
    .toLowerCase()
    .replace(/^https:\/\/|\/$/g, '');
  const shared = SHARED_ISSUERS.find((candidate) => candidate.issuer.test(address));
  if (shared === undefined) return;
  const namesSubjects = subjects !== undefined && !subjects.some((subject) => ANY_ACCOUNT.test(subject));
  if (namesSubjects || Object.keys(claims).some((name) => name === 'sub' || shared.owners.test(name))) return;
  check.fail(
    `Anyone can get a token from ${shared.name} for your \`audience\`, and would be let in. ` +
      `Say whose tokens count, with \`subjects\` or a claim that names their account, as in \`${shared.example}\`.`,
  );
}
