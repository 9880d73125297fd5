import { Agent } from 'node:http';
import { Agent as TlsAgent } from 'node:https';
import { ConnectionOptions, checkServerIdentity } from 'node:tls';
import { trusting } from './trust';
import { RunnerError } from '../errors';

/** Says whose certificate to expect. A tunnel's socket does not know, and Node would check an IP address's against `localhost`. */
export function identityCheck(host: string): Pick<ConnectionOptions, 'checkServerIdentity'> {
  return { checkServerIdentity: (_, certificate) => checkServerIdentity(host.replace(/^\[|\]$/g, ''), certificate) };
}

/** Returns a function that makes a keep-alive pool of connections to a server, perhaps through a proxy. */
export async function agentFactory(server: URL, proxy: string | undefined): Promise<() => Agent> {
  const options = { keepAlive: true };
  if (!proxy) return () => (server.protocol === 'https:' ? new TlsAgent(options) : new Agent(options));

  const address = proxy.includes('://') ? proxy : `http://${proxy}`;
  // The address is left out of the message because it may hold a password.
  if (!URL.canParse(address) || !/^(https?|socks5h?):/i.test(address)) {
    throw new RunnerError(
      'kubeconfig',
      "The proxy in HTTPS_PROXY or the kubeconfig's proxy-url is not an http, https or socks5 URL.",
    );
  }
  if (/^socks/i.test(address)) {
    const { SocksProxyAgent } = await import('socks-proxy-agent');
    // Go resolves names at the proxy under either scheme.
    return () => new SocksProxyAgent(address.replace(/^socks5:/i, 'socks5h:'), options);
  }
  const { HttpsProxyAgent } = await import('https-proxy-agent');
  return () => new HttpsProxyAgent(address, { ...options, ...(/^https:/i.test(address) && trusting(undefined)) });
}
