import io
import math
import sys
from contextlib import aclosing
from typing import TYPE_CHECKING, Literal

from cdk8s_fn import Caller
from fn_answer import Answer
from fn_budget import Claim, MemoryBudget
from fn_config import DEFAULT_MEMORY_LIMIT_BYTES, RouteConfig, RuntimeConfig
from fn_cors import cors_headers, preflight
from fn_exchange import Exchange
from fn_http_parser import too_large
from fn_parsing_cost import head_cost, parsing_cost
from fn_plain_request import as_plain_request
from fn_refusal import Refusal
from fn_router import RouteMatch, Router, first_taking, https_redirect, is_health_check, no_route
from fn_slots import Slots

if TYPE_CHECKING:
    from fn_auth import Guards

_MAX_WAIT_SECONDS = 5
_SMALL_BODY_BYTES = 64 * 1024
# Room for a body of unknown length is taken in large steps, or many would get halfway and none would finish.
_UPLOAD_STEP_BYTES = 8 * 1024 * 1024


class Admission:
    """Decides whether a request reaches the handler. Its steps are route and CORS, then a slot, then auth and memory."""

    def __init__(self, config: RuntimeConfig) -> None:
        wait_seconds = min(_MAX_WAIT_SECONDS, config.get("timeoutMs", math.inf) / 4000)
        self.slots = Slots(config.get("maxConcurrency", sys.maxsize))
        self.budget = MemoryBudget(config.get("memoryLimitBytes", DEFAULT_MEMORY_LIMIT_BYTES), wait_seconds)
        self._max_body_bytes = config.get("maxBodyBytes", sys.maxsize)
        # An adapter may copy or decode a body of any type.
        self._body_copies = 2 if "style" in config else 0
        self._router = Router(config.get("routes", []))
        self._guards: Guards | None = None
        if any("auth" in route for route in config.get("routes", [])):
            # It is mounted only where it is used.
            import fn_auth

            self._guards = fn_auth.Guards(config)

    @property
    def is_stuck(self) -> bool:
        """Handlers that have ignored their timeout keep other calls out, which only a restart is sure to cure."""
        return self.slots.are_stuck or self.budget.is_stuck

    def route(self, exchange: Exchange, host: str, is_replay: bool = False) -> RouteMatch | Answer | Literal["health check"]:
        """The route of a public request, or the answer to a preflight. Raises a refusal if no route takes it."""
        matches = self._router.match(host, exchange.path)
        if exchange.method == "OPTIONS" and (permission := preflight(matches, exchange.headers)):
            return permission
        if not (match := first_taking(matches, exchange.method)):
            if is_health_check(exchange.method, exchange.path, host, exchange.headers.get("x-forwarded-for")):
                return "health check"
            raise no_route(matches, exchange.method)
        if self._guards and self._guards.mixed:
            match = self._guards.mixed.confirm(match, host, exchange)
        if "https" in match.route and exchange.headers.get("x-forwarded-proto") == "http" and not is_replay:
            raise https_redirect(host, exchange.path, exchange.raw_query)
        if not match.route.get("events"):
            exchange.headers = as_plain_request(exchange.headers)
        if cors := match.route.get("cors"):
            exchange.cors_headers = cors_headers(cors, exchange.headers.get("origin"))
        return match

    def take_slot(self) -> Claim | Refusal:
        if self.slots.take():
            return Claim()
        message = f"The function is at its limit of {self.slots.limit} calls at once. Try again shortly."
        return Refusal(429, message, [("retry-after", "1")])

    async def receive_guarded(self, exchange: Exchange, claim: Claim, route: RouteConfig) -> tuple[bytes, Caller]:
        """As `receive`, and raises a refusal unless the route's guard knows the caller."""
        assert self._guards
        guard = self._guards.of(route)
        if guard.reads_body:
            body = await self.receive(exchange, claim)
            return body, await guard.check(exchange.headers, body)
        caller = await guard.check(exchange.headers, b"")
        return await self.receive(exchange, claim), caller

    async def receive(self, exchange: Exchange, claim: Claim) -> bytes:
        """Reads the body, and returns when there is memory to parse it."""
        length, headers = exchange.body_length, exchange.headers
        if length and length > self._max_body_bytes:
            raise too_large(self._max_body_bytes)
        if length != 0 and "content-encoding" in headers and (coding := headers["content-encoding"]).lower() != "identity":
            raise Refusal(415, f'Content-Encoding "{coding}" is not supported. Send the body uncompressed.')
        # A small body that came with its head is in memory already, so it is counted in one step with its parsing.
        body = exchange.take_body_if_received() if length is not None and length <= _SMALL_BODY_BYTES else None
        if body is None:
            body, cost = await self._read_body(exchange, claim), 0
        else:
            cost = len(body)
        cost += self._body_copies * len(body) + head_cost(exchange) + parsing_cost(body, headers.get("content-type"))
        if not self.budget.take_if_plenty(claim, cost):
            await self.budget.take(claim, cost)
        return body

    def admit_payload(self, claim: Claim, payload: bytes, content_type: str | None) -> None:
        """For a payload inside a body, whose cost shows only once the body is parsed."""
        self.budget.take_now(claim, parsing_cost(payload, content_type))

    def mark_overdue(self, claim: Claim) -> None:
        self.slots.mark_overdue()
        self.budget.mark_overdue(claim)

    def release(self, claim: Claim) -> None:
        self.slots.release(claim.is_overdue)
        self.budget.adjust(claim, -claim.size)

    async def _read_body(self, exchange: Exchange, claim: Claim) -> bytes:
        max_bytes = self._max_body_bytes
        room = exchange.body_length or min(_SMALL_BODY_BYTES, max_bytes)
        await self.budget.take(claim, room, room > _SMALL_BODY_BYTES)
        if (whole := exchange.take_body_if_received()) is not None:
            return whole
        # Unlike a bytearray, it gives its content up without a copy.
        body = io.BytesIO()
        async with aclosing(exchange.body_pieces(max_bytes)) as pieces:
            async for piece in pieces:
                body.write(piece)
                if body.tell() > room:
                    room = min(max(_UPLOAD_STEP_BYTES, 2 * room), max_bytes)
                    await self.budget.take(claim, room - claim.size, True)
        exchange.end_body()
        self.budget.adjust(claim, body.tell() - room)
        return body.getvalue()
