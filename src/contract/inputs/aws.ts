/** The keys of a Secret with AWS credentials, which are also the names of the SDK's variables. */
export const AwsKey = {
  ID: 'AWS_ACCESS_KEY_ID',
  SECRET: 'AWS_SECRET_ACCESS_KEY',
  /** Only temporary credentials have it. */
  TOKEN: 'AWS_SESSION_TOKEN',
} as const;
