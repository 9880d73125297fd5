import { DISK_SUBJECT } from '../../contract/dispatcher';
import { fieldEnv } from '../core/pods/container';

interface ServerPod {
  readonly image: string;
  readonly port: number;
  readonly dataDir: string;
  /** A file with the line that signs a client in. */
  readonly signInFile: string;
  readonly volumeMounts: readonly object[];
}

/**
 * A container that tells the dispatchers how full a server's disk is, twice a second. NATS counts only the messages
 * that it holds, and has no figure for its files. It is a shell loop, which needs about 1 MiB.
 */
export function diskReporter({ image, port, dataDir, signInFile, volumeMounts }: ServerPod): object {
  const report = [
    `used=$(du -sk ${dataDir} 2>/dev/null | cut -f1)`,
    `set -- $(df -Pk ${dataDir} | tail -n 1)`,
    'text="$POD_NAME $used $4"',
    // A server closes a connection that answers none of its pings.
    `printf 'PONG\\r\\nPUB ${DISK_SUBJECT} %s\\r\\n%s\\r\\n' "\${#text}" "$text" || exit`,
  ].join('; ');
  const session = `{ cat ${signInFile}; while :; do ${report}; sleep 0.5; done; } | nc 127.0.0.1 ${port} >/dev/null 2>&1`;
  return {
    name: 'disk',
    image,
    // Kubernetes would take $(NAME) for a variable.
    command: ['sh', '-c', `trap exit TERM; while :; do ${session} & wait; sleep 1; done`.replace(/\$/g, '$$$$')],
    env: [fieldEnv('POD_NAME', 'metadata.name')],
    resources: { requests: { cpu: '5m', memory: '8Mi' }, limits: { memory: '64Mi' } },
    volumeMounts,
  };
}
