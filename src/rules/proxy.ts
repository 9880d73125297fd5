import { BlockList, isIP } from 'node:net';

/** The proxy for a server, by Go's rules for HTTPS_PROXY and NO_PROXY, which are kubectl's. */
export function proxyFor(server: URL, env: NodeJS.ProcessEnv): string | undefined {
  const variable = (name: string): string | undefined => env[name] || env[name.toLowerCase()] || undefined;
  const host = server.hostname.replace(/^\[|\]$/g, '');
  const port = server.port || (server.protocol === 'https:' ? '443' : '80');
  const exclusions = ['localhost', '127.0.0.0/8', '::1', ...(variable('NO_PROXY') ?? '').toLowerCase().split(',')];
  if (exclusions.some((exclusion) => excludes(exclusion.trim(), host, port))) return undefined;
  return variable(server.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY');
}

function excludes(exclusion: string, host: string, port: string): boolean {
  if (exclusion === '*' || exclusion === host) return true;
  const [network, bits] = exclusion.split('/');
  if (bits !== undefined) return isInSubnet(host, network, Number(bits));
  const [, name, onlyPort] = /^\[?(.*?)\]?(?::(\d+))?$/.exec(exclusion)!;
  if (!name || (onlyPort && onlyPort !== port)) return false;
  const domain = name.replace(/^\*(?=\.)/, '');
  return domain.startsWith('.') ? host.endsWith(domain) : host === domain || host.endsWith(`.${domain}`);
}

function isInSubnet(host: string, network: string, bits: number): boolean {
  const family = isIP(network);
  if (
    family === 0 ||
    family !== isIP(host) ||
    !Number.isInteger(bits) ||
    bits < 0 ||
    bits > (family === 4 ? 32 : 128)
  ) {
    return false;
  }
  const subnet = new BlockList();
  const type = family === 4 ? 'ipv4' : 'ipv6';
  subnet.addSubnet(network, bits, type);
  return subnet.check(host, type);
}
