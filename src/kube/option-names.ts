// Messages name the flags of the command line. A caller of the library is told what its options for them are.

const OPTIONS: Readonly<Record<string, string>> = {
  '--adopt': 'adopt',
  '--after': 'after',
  '--all': 'all',
  '--all-stages': 'allStages',
  '--allow-empty': 'allowEmpty',
  '--allow-redacted': 'allowRedacted',
  '--allow-truncated': 'allowTruncated',
  '--body': 'body',
  '--call': 'call',
  '--context': 'context',
  '--create-namespace': 'createNamespace',
  '--delete-protected': 'deleteProtected',
  '--force': 'force',
  '--jetstream': 'jetStream',
  '--kubeconfig': 'kubeconfig',
  '--namespace': 'namespace',
  '--no-wait': 'wait: false',
  '--path': 'path',
  '--release': 'release',
  '--replace': 'replace',
  '--same-project': 'sameProject',
  '--state': 'states',
  '--to': 'to',
  '--trace': 'trace',
  '--trigger': 'trigger',
  '--type': 'event.type',
  '-n': 'namespace',
};

/** A flag in a quoted command is part of that command. */
const QUOTED_OR_FLAG = /"[^"\n]*"|(?<= )--?[a-z][-a-z]*/g;
/** One message may quote another, indented. */
const NOTES = /\n *In cdk8s-fn\/runner, .*?`\./g;

export function withOptionNames(message: string): string {
  const plain = withoutOptionNames(message);
  const flags = [...new Set(plain.match(QUOTED_OR_FLAG))].filter((flag) => Object.hasOwn(OPTIONS, flag));
  if (flags.length === 0) return plain;
  return `${plain}\nIn cdk8s-fn/runner, ${flags.map((flag) => `${flag} is \`${OPTIONS[flag]}\``).join(', ')}.`;
}

export function withoutOptionNames(message: string): string {
  return message.replace(NOTES, '');
}
