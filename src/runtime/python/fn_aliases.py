from typing import Literal

from fn_config import NAMESPACE_PLACEHOLDER, RuntimeConfig, RuntimeEnv, required_env

_ADVICE = {
    "publish": ("publish to", "grantPublish on a channel or broker"),
    "invoke": ("invoke", "grantInvoke on the function to call"),
    "workflows": ("reach the workflow", "grantInvoke on the workflow"),
}


def address_of(config: RuntimeConfig, verb: Literal["publish", "invoke", "workflows"], alias: str) -> str:
    """Raises for an alias that no grant has given."""
    addresses = config.get(verb, {})
    if alias not in addresses:
        action, grant = _ADVICE[verb]
        raise LookupError(f'This function cannot {action} "{alias}". Its aliases: {", ".join(addresses) or "none"}. Add one with {grant}.')
    address = addresses[alias]
    return address.replace(NAMESPACE_PLACEHOLDER, required_env(RuntimeEnv.NAMESPACE)) if NAMESPACE_PLACEHOLDER in address else address
