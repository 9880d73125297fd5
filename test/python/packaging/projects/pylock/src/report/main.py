from tabulate import tabulate

from report import ROWS


def handler(event: object, context: object) -> str:
    return tabulate(ROWS, tablefmt="plain")
