import { Checker, show } from './checker';
import { checkNoCredential } from './credentials';

export function checkUrl(check: Checker, prop: string, url: string): void {
  const parsed =
    typeof url === 'string' && /^https?:\/\/[\x21-\x7e]+$/.test(url) && URL.canParse(url) ? new URL(url) : undefined;
  if (parsed === undefined) {
    check.fail(
      `\`${prop}\` is ${show(url)}, but must be an absolute address such as "https://example.com/events", with no spaces.`,
    );
  } else if (parsed.username !== '' || parsed.password !== '') {
    check.fail(
      `\`${prop}\` has a user or password in it, which would be stored in plain manifests. Call ${parsed.host} from a function instead.`,
    );
  } else {
    checkNoCredential(check, prop, url, `Call ${parsed.host} from a function instead.`);
  }
}
