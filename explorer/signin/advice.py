"""Telling a failure that a setting can mend from an answer of the API."""

import re

import httpx


def misconfiguration(error: Exception) -> str:
    """What to change in the settings, if that is why a request failed."""
    if isinstance(error, httpx.ProxyError):
        return f"the proxy answered {error}; check `proxy`"
    if found := re.search(r"certificate verify failed: ([^(]*)", str(error)):
        return f"the certificate is not trusted: {found[1].rstrip(' .')}; set `ca_bundle` to its CA, or `insecure`"
    if re.search(r"ALERT_\w*(CERT|CA\b)", str(error)):
        return "the server wants a client certificate that it trusts; set `client_cert`"
    return ""
