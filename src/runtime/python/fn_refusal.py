from collections.abc import Sequence

HeaderList = Sequence[tuple[str, str]]


class Refusal(Exception):
    """A request that the runtime turns down. The message goes to the caller, so it names the cause and the fix."""

    def __init__(self, status: int, message: str, headers: HeaderList = ()) -> None:
        super().__init__(message)
        self.status = status
        self.message = message
        self.headers = headers
