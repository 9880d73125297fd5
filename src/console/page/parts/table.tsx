import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';

export interface Column<Row> {
  readonly title: string;
  readonly head?: ComponentChildren;
  readonly cell: (row: Row) => ComponentChildren;
  /** `wide` takes the room that is left, and cuts its text short. */
  readonly look?: 'number' | 'wide' | 'tight';
  /** With it, the heading sorts by this: numbers from the largest, and texts from A. */
  readonly order?: (row: Row) => number | string;
  /** Whether its cell is the row's link. By default the first is. */
  readonly isLink?: boolean;
}

interface TableProps<Row> {
  readonly label: string;
  readonly rows: readonly Row[];
  readonly columns: readonly (Column<Row> | false)[];
  readonly keyOf: (row: Row) => string;
  readonly hrefOf?: (row: Row) => string;
  readonly current?: string;
}

export function Table<Row>({ label, rows, keyOf, hrefOf, current, ...props }: TableProps<Row>): JSX.Element {
  const [sortedBy, setSortedBy] = useState<string>();
  const columns = props.columns.filter((column) => column !== false);
  const linked = columns.find(({ isLink }) => isLink) ?? columns[0];
  const order = columns.find(({ title }) => title === sortedBy)?.order;
  const sorted = order ? rows.toSorted((a, b) => compare(order(a), order(b))) : rows;
  const open = (event: MouseEvent, row: Row): void => {
    const isOwn = (event.target as Element).closest('a, button, input, label') === null;
    if (hrefOf && isOwn && getSelection()?.isCollapsed) location.hash = hrefOf(row);
  };
  const headOf = (column: Column<Row>): ComponentChildren =>
    column.order ? (
      <button type="button" onClick={() => setSortedBy(column.title === sortedBy ? undefined : column.title)}>
        {column.title}
      </button>
    ) : (
      (column.head ?? column.title)
    );
  return (
    <div class="table">
      <table aria-label={label} class={hrefOf && 'linked'}>
        <thead>
          <tr>
            {columns.map((column) => (
              <th key={column.title} class={column.look} aria-sort={column.title === sortedBy ? 'other' : undefined}>
                {headOf(column)}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {sorted.map((row) => (
            <tr key={keyOf(row)} aria-current={keyOf(row) === current} onClick={(event) => open(event, row)}>
              {columns.map((column) => (
                <td key={column.title} class={column.look}>
                  {hrefOf && column === linked ? (
                    <a href={hrefOf(row)} data-row>
                      {column.cell(row)}
                    </a>
                  ) : (
                    column.cell(row)
                  )}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function compare(a: number | string, b: number | string): number {
  return typeof a === 'number' ? Number(b) - a : a.localeCompare(String(b));
}
