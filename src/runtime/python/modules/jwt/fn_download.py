import asyncio
import base64
import socket
import ssl
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPSConnection
from urllib.parse import unquote, urlsplit

from fn_config import JwtConfig
from fn_jwk import JsonObject, parse_object
from fn_proxy import proxy_for
from fn_threads import pool

_TIMEOUT_SECONDS = 5
_MAX_BYTES = 1024 * 1024


async def get_json(address: str, config: JwtConfig) -> JsonObject:
    """Gets one of an issuer's documents. The time limit is for all of it, where a socket's is for each read."""
    download = _Download(address, config)
    try:
        return parse_object(await asyncio.wait_for(asyncio.get_running_loop().run_in_executor(pool, download.read), _TIMEOUT_SECONDS))
    except TimeoutError:
        raise TimeoutError(f"{address} gave no whole answer within {_TIMEOUT_SECONDS * 1000} ms") from None
    finally:
        download.stop()


class _Download:
    def __init__(self, address: str, config: JwtConfig) -> None:
        self._address = address
        self._url = urlsplit(address)
        self._config = config
        self._connection: HTTPConnection | None = None
        self._socket: socket.socket | None = None
        self._is_stopped = False

    def read(self) -> bytes:
        self._connection = self._open()
        with closing(self._connection) as connection:
            connection.connect()
            # The connection forgets its socket once the head of a last response has come.
            self._socket = connection.sock
            if self._is_stopped:
                return b""
            target = (self._url.path or "/") + (self._url.query and f"?{self._url.query}")
            # Some providers' firewalls refuse a request with no User-Agent.
            connection.request("GET", target, headers={"user-agent": "cdk8s-fn"})
            with connection.getresponse() as response:
                if response.status != 200:
                    raise ValueError(f"{self._address} answered {response.status}")
                content = response.read(_MAX_BYTES + 1)
        if len(content) > _MAX_BYTES:
            raise ValueError(f"{self._address} is larger than {_MAX_BYTES} bytes")
        return content

    def stop(self) -> None:
        """Frees the thread that is in `read`."""
        self._is_stopped = True
        if reading := self._socket or (self._connection and self._connection.sock):
            with suppress(OSError):
                # That of a TLS socket would change its state under the other thread.
                socket.socket.shutdown(reading, socket.SHUT_RDWR)

    def _open(self) -> HTTPConnection:
        if self._url.scheme == "http":
            return HTTPConnection(self._url.netloc, timeout=_TIMEOUT_SECONDS)
        host, port = self._url.hostname or "", self._url.port or 443
        context = ssl.create_default_context(cadata=self._config.get("certificateAuthority"))
        # Python 3.13 would refuse many a private authority that Node takes, as for want of a key identifier.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if not (address := self._config.get("proxy") or proxy_for(host, port)):
            return HTTPSConnection(host, port, timeout=_TIMEOUT_SECONDS, context=context)
        try:
            proxy = urlsplit(address if "://" in address else f"http://{address}")
            proxy_port = proxy.port or 80
            if proxy.scheme != "http" or not proxy.hostname:
                raise ValueError
        except ValueError:
            # The address is left out of the message because it may hold a password.
            raise ValueError("HTTPS_PROXY is not an http:// address") from None
        login = base64.b64encode(unquote(f"{proxy.username}:{proxy.password or ''}").encode()).decode()
        connection = HTTPSConnection(proxy.hostname, proxy_port, timeout=_TIMEOUT_SECONDS, context=context)
        connection.set_tunnel(host, port, {"proxy-authorization": f"Basic {login}"} if proxy.username else {})
        return connection
