import { findChromium } from '../support/chromium';

export default function setup(): void {
  findChromium();
}
