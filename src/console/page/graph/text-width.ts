const FONTS = { title: '600 13.5px', note: '11.5px' } as const;
/** A longer text is cut short, and has a tooltip. */
const MAX_WIDTH = 170;

const ruler = document.createElement('canvas').getContext('2d')!;
const widths = new Map<string, number>();

/** In the font that this browser has for the page. */
export function widthOf(text: string, style: keyof typeof FONTS): number {
  const key = `${style} ${text}`;
  if (!widths.has(key)) {
    ruler.font = `${FONTS[style]} ${getComputedStyle(document.documentElement).fontFamily}`;
    widths.set(key, Math.min(Math.ceil(ruler.measureText(text).width), MAX_WIDTH));
  }
  return widths.get(key)!;
}
