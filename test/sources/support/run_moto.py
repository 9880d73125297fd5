"""Runs moto's server on a loopback port, with the lock of a FIFO group mended.

moto frees a group's messages one by one when their visibility timeout ends, and so hands out the last one first.
"""

import sys
from typing import Any

from moto.server import main
from moto.sqs import models

clock = models.unix_time_millis
receive = models.SQSBackend.receive_message


def locked_groups(queue: models.Queue) -> set[str]:
    return {message.group_id for message in queue.pending_messages if message.group_id and not message.visible}


def receive_in_one_instant(*args: Any) -> list[models.Message]:
    now = clock()
    models.unix_time_millis = lambda: now
    try:
        return receive(*args)
    finally:
        models.unix_time_millis = clock


models.Queue.pending_message_groups = property(locked_groups)
models.SQSBackend.receive_message = receive_in_one_instant
main(["--host", "127.0.0.1", "--port", sys.argv[1]])
