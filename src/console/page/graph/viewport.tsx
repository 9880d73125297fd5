import type { ComponentChildren, JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Point, Size } from './layout';
import { Icon } from '../parts/icon';

interface View extends Point {
  readonly scale: number;
}

const MARGIN = 28;
const SCALE = { least: 0.08, readable: 0.7, most: 1.6, step: 1.25 };
const PAN: Readonly<Record<string, Point>> = {
  ArrowLeft: { x: 80, y: 0 },
  ArrowRight: { x: -80, y: 0 },
  ArrowUp: { x: 0, y: 80 },
  ArrowDown: { x: 0, y: -80 },
};

interface ViewportProps {
  readonly size: Size;
  /** What to show first of content that is too large to read whole. */
  readonly focus?: Point;
  readonly children: ComponentChildren;
}

/** Shows content that can be dragged and zoomed. Until it is, it follows the size of the window. */
export function Viewport({ size, focus, children }: ViewportProps): JSX.Element {
  const frame = useRef<HTMLDivElement>(null);
  const [room, setRoom] = useState<Size>({ width: 0, height: 0 });
  const [chosen, setChosen] = useState<View>();
  useLayoutEffect(() => {
    const element = frame.current!;
    const measure = (): void => setRoom({ width: element.clientWidth, height: element.clientHeight });
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    measure();
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(() => setChosen(undefined), [size]);

  const view = chosen ?? fitted(size, room, SCALE.readable, focus);
  const change = (next: (last: View) => View): void => setChosen((last) => next(last ?? view));
  const pan = ({ x, y }: Point): void => change((last) => ({ ...last, x: last.x + x, y: last.y + y }));
  const zoom = (factor: number, at: Point = { x: room.width / 2, y: room.height / 2 }): void =>
    change((last) => {
      const scale = clamp(last.scale * factor, SCALE.least, SCALE.most);
      const ratio = scale / last.scale;
      return { scale, x: at.x - (at.x - last.x) * ratio, y: at.y - (at.y - last.y) * ratio };
    });
  const fit = (): void => setChosen(fitted(size, room, SCALE.least));

  const onWheel = (event: WheelEvent): void => {
    event.preventDefault();
    const { left, top } = frame.current!.getBoundingClientRect();
    if (!event.ctrlKey && !event.metaKey) pan({ x: -event.deltaX, y: -event.deltaY });
    else zoom(Math.exp(-clamp(event.deltaY, -25, 25) / 100), { x: event.clientX - left, y: event.clientY - top });
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in PAN) pan(PAN[event.key]);
    else if (event.key === '+' || event.key === '=') zoom(SCALE.step);
    else if (event.key === '-') zoom(1 / SCALE.step);
    else if (event.key === '0') fit();
    else return;
    event.preventDefault();
  };
  /** Brings in a node that the keyboard has reached. */
  const onFocusIn = ({ target }: FocusEvent): void => {
    const element = target as Element;
    if (!element.matches('a:focus-visible')) return;
    const [box, outer] = [element.getBoundingClientRect(), frame.current!.getBoundingClientRect()];
    pan({
      x: clamp(0, outer.left + MARGIN - box.left, outer.right - MARGIN - box.right),
      y: clamp(0, outer.top + MARGIN - box.top, outer.bottom - MARGIN - box.bottom),
    });
  };
  const grab = ({ target, pointerId }: PointerEvent): void => {
    if (!(target as Element).closest('a, button')) frame.current!.setPointerCapture(pointerId);
  };
  const drag = ({ pointerId, movementX: x, movementY: y }: PointerEvent): void => {
    if (frame.current!.hasPointerCapture(pointerId)) pan({ x, y });
  };

  return (
    <div
      ref={frame}
      class="viewport"
      role="group"
      aria-label="Graph of the app"
      tabIndex={0}
      {...{ onWheel, onKeyDown, onFocusIn }}
      onPointerDown={grab}
      onPointerMove={drag}
    >
      <div class="canvas" style={{ transform: `translate(${view.x}px, ${view.y}px) scale(${view.scale})` }}>
        {children}
      </div>
      <div class="zoom">
        <button type="button" aria-label="Zoom in" onClick={() => zoom(SCALE.step)}>
          <Icon name="plus" />
        </button>
        <button type="button" aria-label="Zoom out" onClick={() => zoom(1 / SCALE.step)}>
          <Icon name="minus" />
        </button>
        <button type="button" aria-label="Fit the whole graph" onClick={fit}>
          <Icon name="fit" />
        </button>
      </div>
    </div>
  );
}

function fitted(size: Size, room: Size, leastScale: number, focus: Point = { x: 0, y: 0 }): View {
  const whole = Math.min((room.width - 2 * MARGIN) / size.width, (room.height - 2 * MARGIN) / size.height);
  const scale = clamp(whole, leastScale, 1);
  const place = (length: number, space: number, at: number): number =>
    length * scale <= space
      ? (space - length * scale) / 2
      : clamp(space / 2 - at * scale, space - MARGIN - length * scale, MARGIN);
  return { scale, x: place(size.width, room.width, focus.x), y: place(size.height, room.height, focus.y) };
}

function clamp(value: number, least: number, most: number): number {
  return Math.min(Math.max(value, least), most);
}
