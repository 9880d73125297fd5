import os
import re
from contextlib import suppress
from ipaddress import ip_address, ip_network


def proxy_for(host: str, port: int) -> str:
    """The proxy for an HTTPS server, by Go's rules for HTTPS_PROXY and NO_PROXY. urllib's rules know no subnets."""
    exclusions = ["localhost", "127.0.0.0/8", "::1", *_variable("NO_PROXY").lower().split(",")]
    return "" if any(_excludes(exclusion.strip(), host, port) for exclusion in exclusions) else _variable("HTTPS_PROXY")


def _variable(name: str) -> str:
    return os.environ.get(name) or os.environ.get(name.lower(), "")


def _excludes(exclusion: str, host: str, port: int) -> bool:
    if exclusion in ("*", host):
        return True
    with suppress(ValueError):
        return ip_address(host) in ip_network(exclusion, strict=False)
    parts = re.fullmatch(r"\[?(.*?)\]?(?::(\d+))?", exclusion)
    if not parts or not parts[1] or (parts[2] and int(parts[2]) != port):
        return False
    domain = re.sub(r"^\*(?=\.)", "", parts[1])
    return host.endswith(domain) if domain.startswith(".") else host == domain or host.endswith(f".{domain}")
