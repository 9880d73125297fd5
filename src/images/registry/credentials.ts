import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { canonicalHost, DOCKER_HUB, Reference } from './reference';
import { memoize } from '../../kube/concurrency';
import { RunnerError, fileProblem } from '../../kube/errors';
import { decodeText } from '../../rules/text';
import { runProgram } from '../program';

export interface Login {
  readonly username?: string;
  readonly password?: string;
  /** Is exchanged for tokens, in place of a password. */
  readonly identityToken?: string;
  /** Is sent to the registry as it is. */
  readonly registryToken?: string;
  /** Where it was found, for messages. */
  readonly source: string;
}

interface Entry {
  readonly auth?: string;
  readonly username?: string;
  readonly password?: string;
  readonly identitytoken?: string;
  readonly registrytoken?: string;
}

interface DockerConfig {
  readonly auths?: Readonly<Record<string, Entry | undefined>>;
  readonly credHelpers?: Readonly<Record<string, string>>;
  readonly credsStore?: string;
}

const DOCKER_HUB_KEY = 'https://index.docker.io/v1/';

/** Docker's file, and then Podman's. */
export function loginFiles(): string[] {
  const { DOCKER_CONFIG, REGISTRY_AUTH_FILE, XDG_RUNTIME_DIR, XDG_CONFIG_HOME } = process.env;
  const podman = [XDG_RUNTIME_DIR, XDG_CONFIG_HOME || join(homedir(), '.config')].flatMap((folder) =>
    folder ? join(folder, 'containers', 'auth.json') : [],
  );
  return [
    join(DOCKER_CONFIG || join(homedir(), '.docker'), 'config.json'),
    ...(REGISTRY_AUTH_FILE ? [REGISTRY_AUTH_FILE] : podman),
  ];
}

/** Finds the login for a repository. A helper is asked once for each host. */
export function loginFinder(signal: AbortSignal): (reference: Reference) => Promise<Login | undefined> {
  const fromHelper = memoize((key) => askHelper(...(JSON.parse(key) as [string, string, string]), signal));
  return async (reference) => {
    const { host } = reference;
    for (const file of loginFiles().filter((path) => existsSync(path))) {
      const { auths, credHelpers, credsStore } = readConfig(file);
      const helper = valueFor(host, credHelpers) ?? credsStore;
      const login =
        namespaceLogin(reference, auths, file) ||
        (helper && (await fromHelper(JSON.stringify([helper, host, file])))) ||
        loginOf(valueFor(host, auths), file);
      if (login !== undefined) return login;
    }
    return undefined;
  };
}

/** Podman may keep a login for a part of a registry, as `host/team`. The longest that fits counts. */
function namespaceLogin({ host, path }: Reference, auths: DockerConfig['auths'], file: string): Login | undefined {
  return path
    .split('/')
    .map((_, index, parts) => loginOf(auths?.[[host, ...parts.slice(0, index + 1)].join('/')], file))
    .findLast((login) => login !== undefined);
}

function readConfig(file: string): DockerConfig {
  try {
    const text = decodeText(readFileSync(file), file, (message) => new RunnerError('registry', message));
    return JSON.parse(text.trim() || '{}') ?? {};
  } catch (error) {
    if (error instanceof RunnerError) throw error;
    // A syntax error quotes the text around it, which may be a password.
    const problem = error instanceof SyntaxError ? 'it is not valid JSON' : fileProblem(error);
    throw new RunnerError('registry', `Cannot read the logins in ${file}: ${problem}. Correct it, or log in again.`);
  }
}

/** A key may be a URL, as older versions of Docker wrote. */
function valueFor<T>(host: string, values: Readonly<Record<string, T>> | undefined): T | undefined {
  const entries = Object.entries(values ?? {});
  const hostOf = (key: string): string => canonicalHost(key.replace(/^https?:\/\/([^/]*).*|\/$/, '$1'));
  return (entries.find(([key]) => key === host) ?? entries.find(([key]) => hostOf(key) === host))?.[1];
}

function loginOf(entry: Entry | undefined, source: string): Login | undefined {
  const { auth, identitytoken: identityToken, registrytoken: registryToken } = entry ?? {};
  const [, username = entry?.username, password = entry?.password] =
    /^([^:]*):(.*)$/s.exec(Buffer.from(String(auth ?? ''), 'base64').toString()) ?? [];
  return password || identityToken || registryToken
    ? { username, password, identityToken, registryToken, source }
    : undefined;
}

/** The protocol is that of docker/docker-credential-helpers. */
async function askHelper(name: string, host: string, file: string, signal: AbortSignal): Promise<Login | undefined> {
  const source = `docker-credential-${name}`;
  const failure = (problem: string): RunnerError =>
    new RunnerError('registry', `${file} leaves the login for ${host} to the program ${source}, ${problem}`);
  const input = host === DOCKER_HUB ? DOCKER_HUB_KEY : host;
  const result = /^[\w.-]+$/.test(name)
    ? await runProgram(source, ['get'], { input, signal, mayBeScript: true })
    : undefined;
  if (result === undefined) throw failure('which is not on PATH. Install it, or remove it from that file.');
  const { status, stdout, stderr } = result;
  if (status !== 0) {
    if (/credentials not found/i.test(stdout + stderr)) return undefined;
    throw failure(`which failed: ${(stderr.trim() || stdout.trim()).slice(0, 500)}`);
  }
  try {
    const { Username: username, Secret: secret } = JSON.parse(stdout) as Record<string, string | undefined>;
    if (!secret) return undefined;
    return username === '<token>' ? { identityToken: secret, source } : { username, password: secret, source };
  } catch {
    throw failure('which did not answer with JSON.');
  }
}
