import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { Browser, Locator, Page, chromium } from 'playwright-core';
import { findChromium } from './chromium';

const FLAGS = ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update'];
const SCREENSHOTS = process.env.CONSOLE_SCREENSHOTS;

/** A browser for one test file. A test fails if its page throws, breaks its policy or asks another server. */
export function useBrowser() {
  let browser: Browser;
  let faults: string[] = [];
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath: findChromium(), args: FLAGS });
  });
  afterEach(async () => {
    await Promise.all(browser.contexts().map((context) => context.close()));
    const seen = faults;
    faults = [];
    expect(seen).toEqual([]);
  });
  afterAll(() => browser.close());

  return async function open(url: string): Promise<Page> {
    const context = await browser.newContext({ viewport: { width: 1360, height: 820 } });
    context.setDefaultTimeout(30_000);
    context.on('weberror', (thrown) => faults.push(String(thrown.error().stack)));
    context.on('console', (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()));
    context.on('request', (request) => {
      if (new URL(request.url()).origin !== new URL(url).origin) faults.push(`It asked for ${request.url()}`);
    });
    const page = await context.newPage();
    await page.goto(url);
    return page;
  };
}

/** Waits until some part of a page shows a text. */
export function shows(part: Locator, text: string | RegExp): Promise<void> {
  return part.filter({ hasText: text }).first().waitFor();
}

export function press(part: Page | Locator, name: string): Promise<void> {
  return part.getByRole('button', { name, exact: true }).click();
}

export function goTo(page: Page, view: string): Promise<void> {
  return page.getByRole('navigation', { name: 'Views' }).getByRole('link', { name: view }).click();
}

/** With CONSOLE_SCREENSHOTS set to a folder, saves the page in light and in dark, for a person to look at. */
export async function picture(page: Page, name: string): Promise<void> {
  if (SCREENSHOTS === undefined) return;
  mkdirSync(SCREENSHOTS, { recursive: true });
  for (const colorScheme of ['dark', 'light'] as const) {
    await page.emulateMedia({ colorScheme });
    await page.screenshot({ path: join(SCREENSHOTS, `${name}-${colorScheme}.png`) });
  }
}
