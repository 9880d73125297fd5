import { loginFinder } from './credentials';
import { Http, HttpOptions } from './http';
import { Reference } from './reference';
import { Access, Repository } from './repository';

/** Shares connections, logins and tokens among all that one operation asks of registries. */
export class RegistryClient {
  private readonly http: Http;
  private readonly repositories = new Map<string, Repository>();
  private readonly loginFor: ReturnType<typeof loginFinder>;

  public constructor(options: HttpOptions) {
    this.http = new Http(options);
    this.loginFor = loginFinder(options.signal);
  }

  public repository(reference: Reference, access: Access): Repository {
    const key = `${access} ${reference.host}/${reference.path}`;
    if (!this.repositories.has(key)) {
      this.repositories.set(key, new Repository(this.http, reference, access, () => this.loginFor(reference)));
    }
    return this.repositories.get(key)!;
  }

  public close(): void {
    this.http.close();
  }
}
