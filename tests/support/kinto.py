"""A real Kinto server in a process of its own."""

import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import httpx

SETTINGS = """
[server:main]
use = egg:waitress#main
listen = 127.0.0.1:{port}

[app:main]
use = egg:kinto
kinto.includes = kinto.plugins.accounts
kinto.storage_backend = kinto.core.storage.memory
kinto.cache_backend = kinto.core.cache.memory
kinto.permission_backend = kinto.core.permission.memory
kinto.userid_hmac_secret = for-tests
kinto.account_create_principals = system.Everyone
kinto.bucket_create_principals = system.Authenticated
multiauth.policies = account
multiauth.policy.account.use = kinto.plugins.accounts.AccountsPolicy
"""
PASSWORDS = {"first": "first-test-password", "second": "second-test-password"}
# These call out, or could lock an actor out.
EXCLUDED = ["POST /batch", "* /__user_data__/*", *(f"{m} /accounts*" for m in ("POST", "PUT", "PATCH", "DELETE"))]


def config_text(url):
    lines = [f'url = "{url}"', f'spec = "{url}/__api__"', f"exclude = {EXCLUDED!r}"]
    for name, password in PASSWORDS.items():
        lines += [f"[actors.{name}]", f'auth = {{ type = "basic", username = "{name}", password = "{password}" }}']
    return "\n".join(lines)


@contextmanager
def serving_kinto(folder):
    """Yields the base URL of an empty Kinto with two accounts."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (settings := folder / "kinto.ini").write_text(SETTINGS.format(port=port))
    code = "import sys; from pyramid.scripts.pserve import main; main(['pserve', '--quiet', sys.argv[1]])"
    with subprocess.Popen([sys.executable, "-c", code, settings], stderr=subprocess.DEVNULL) as server:
        try:
            url = f"http://127.0.0.1:{port}/v1"
            for name, password in PASSWORDS.items():
                _create_account(server, f"{url}/accounts/{name}", password)
            yield url
        finally:
            server.kill()


def _create_account(server, url, password):
    while True:
        try:
            return httpx.put(url, json={"data": {"password": password}}, trust_env=False).raise_for_status()
        except httpx.ConnectError:
            assert server.poll() is None, "Kinto did not start"
            time.sleep(0.1)
