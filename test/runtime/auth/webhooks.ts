import { createHmac } from 'node:crypto';
import { sign as signAsGitHub } from '@octokit/webhooks-methods';
import { isValidSlackRequest } from '@slack/bolt';
import { Webhook } from 'standardwebhooks';
import Stripe from 'stripe';
import { secondsFromNow } from './issuer';
import { expectRefusal, guarded, routesFor } from './support';
import { type Program, usePod } from '../support/pod';

type Sign = (secret: string, body: string, time: number) => Promise<Record<string, string>>;

const secretOf = (text: string) => `whsec_${Buffer.from(text).toString('base64')}`;
const [CURRENT, NEXT, OTHER] = ['the current secret', 'the next one', 'not ours'].map(secretOf);
const BODY = '{ "name":  "Grüße ☃" }\n';

const SIGNERS = {
  github: async (secret, body) => ({ 'x-hub-signature-256': await signAsGitHub(secret, body) }),
  stripe: async (secret, payload, timestamp) => ({
    'stripe-signature': Stripe.webhooks.generateTestHeaderString({ secret, payload, timestamp }),
  }),
  // Slack's library only verifies, so it is asked whether it agrees.
  slack: async (signingSecret, body, time) => {
    const signature = `v0=${createHmac('sha256', signingSecret).update(`v0:${time}:${body}`).digest('hex')}`;
    const headers = { 'x-slack-signature': signature, 'x-slack-request-timestamp': time };
    expect(isValidSlackRequest({ signingSecret, body, headers, nowMilliseconds: time * 1000 })).toBe(true);
    return { ...headers, 'x-slack-request-timestamp': String(time) };
  },
  standard: async (secret, body, time) => ({
    'webhook-id': 'msg_1',
    'webhook-timestamp': String(time),
    'webhook-signature': new Webhook(secret).sign('msg_1', new Date(time * 1000), body),
  }),
} satisfies Record<string, Sign>;

export function webhooks(program: Program): void {
  const schemes = Object.keys(SIGNERS) as (keyof typeof SIGNERS)[];
  const routes = routesFor({
    ...Object.fromEntries(schemes.map((scheme) => [scheme, { kind: 'webhook', scheme, secret: 'hooks' }])),
    blank: { kind: 'webhook', scheme: 'github', secret: 'blank' },
    prefix: { kind: 'webhook', scheme: 'standard', secret: 'prefix' },
    shown: { kind: 'webhook', scheme: 'standard', secret: 'shown' },
  });
  const secrets = {
    hooks: { current: `${CURRENT}\n`, next: NEXT, unset: '' },
    blank: { a: '\n' },
    prefix: { a: 'whsec_' },
    shown: { supabase: `v1,${CURRENT}`, pasted: 'secret: not in base64!' },
  };
  const pod = usePod(program, guarded(program, { config: { routes }, secrets }));

  describe.each(schemes)('%s', (scheme) => {
    const request = async (secret = CURRENT, time = secondsFromNow(0)) => ({
      path: `/${scheme}`,
      body: BODY,
      headers: { 'content-type': 'application/json', ...(await SIGNERS[scheme](secret, BODY, time)) },
    });

    test('accepts what the vendor signs with either secret, and says which', async () => {
      expect((await pod().public.call(await request())).json).toMatchObject({ subject: 'current', claims: {} });
      expect((await pod().public.call(await request(NEXT))).json).toMatchObject({ subject: 'next' });
    });

    test('refuses another secret, a changed body, and each header changed or left out', async () => {
      await expectRefusal(pod(), 401, await request(OTHER));
      const good = await request();
      // It is not JSON either, which an unknown caller is not told.
      await expectRefusal(pod(), 401, { ...good, body: `${BODY}x` });
      const { 'content-type': _, ...signing } = good.headers;
      for (const [name, value] of Object.entries(signing)) {
        const others = Object.fromEntries(Object.entries(signing).filter(([other]) => other !== name));
        await expectRefusal(pod(), 401, { ...good, headers: others });
        for (const changed of ['', value.slice(0, -1), `${value}é`, value.replace(/[^=,]*=?$/, '')]) {
          await expectRefusal(pod(), 401, { ...good, headers: { ...others, [name]: changed } });
        }
      }
    });

    if (scheme !== 'github') {
      test('allows five minutes either way', async () => {
        expect((await pod().public.call(await request(CURRENT, secondsFromNow(-200)))).status).toBe(200);
        for (const seconds of [-310, 400]) {
          await expectRefusal(pod(), 401, await request(CURRENT, secondsFromNow(seconds)));
        }
      });
    }
  });

  test('one good signature among several is enough', async () => {
    const time = secondsFromNow(0);
    const [stripe, standard] = [await SIGNERS.stripe(NEXT, BODY, time), await SIGNERS.standard(NEXT, BODY, time)];
    stripe['stripe-signature'] = stripe['stripe-signature'].replace(',', ',v0=ab,v1=cd,');
    standard['webhook-signature'] = `v1a,YQ== v1,Yg== ${standard['webhook-signature']}`;
    expect((await pod().public.call({ path: '/stripe', body: BODY, headers: stripe })).status).toBe(200);
    expect((await pod().public.call({ path: '/standard', body: BODY, headers: standard })).status).toBe(200);
  });

  test("Svix's names for the headers are accepted, and an id that was not signed is not", async () => {
    const svix = async (secret: string) => {
      const signed = Object.entries(await SIGNERS.standard(secret, BODY, secondsFromNow(0)));
      return Object.fromEntries(signed.map(([name, value]) => [name.replace('webhook', 'svix'), value]));
    };
    const request = { path: '/standard', body: BODY, headers: await svix(CURRENT) };
    expect((await pod().public.call(request)).json.subject).toBe('current');
    await expectRefusal(pod(), 401, { ...request, headers: await svix(OTHER) });
    await expectRefusal(pod(), 401, { ...request, headers: { ...request.headers, 'webhook-id': 'msg_2' } });
  });

  test('a secret may be stored as Supabase shows it, and the log names one of the wrong form', async () => {
    const headers = await SIGNERS.standard(CURRENT, BODY, secondsFromNow(0));
    expect((await pod().public.call({ path: '/shown', body: BODY, headers })).json.subject).toBe('supabase');
    expect(pod().lines.filter(({ message }) => /"pasted" of the Secret "shown".*base64/.test(message))).toHaveLength(1);
    expect(JSON.stringify(pod().lines)).not.toContain('not in base64!');
  });

  test('an empty secret signs nothing', async () => {
    const headers = { 'x-hub-signature-256': `sha256=${createHmac('sha256', '').update(BODY).digest('hex')}` };
    await expectRefusal(pod(), 401, { path: '/github', body: BODY, headers });
    for (const path of ['/blank', '/prefix']) await expectRefusal(pod(), 503, { path, body: BODY, headers });
  });
}
