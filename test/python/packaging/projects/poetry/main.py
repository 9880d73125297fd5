import click
import redis
import tabulate


def handler(event: object, context: object) -> list[str]:
    return [click.unstyle("\x1b[31mred"), redis.__version__, tabulate.__version__]
