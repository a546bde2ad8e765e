"""The demo API after a release that renamed a field of its book requests."""

import json

from explorer.demo.api.app import create_app


def renaming(old, new, described=True):
    """A stand-in for `create_app`. The two names swap places in requests, so the old one is unknown."""

    def swapped(text):
        return new.join(part.replace(new, old) for part in text.split(old))

    old, new = f'"{old}"', f'"{new}"'

    def create(bugs):
        app = create_app(bugs)
        schemas = app.openapi()["components"]["schemas"]
        for name in ("NewBook", "BookChanges") if described else ():
            schemas[name] = json.loads(swapped(json.dumps(schemas[name])))

        async def wrapped(scope, receive, send):
            async def receive_swapped():
                message = await receive()
                return message | {"body": swapped(message.get("body", b"").decode("latin-1")).encode("latin-1")}

            await app(scope, receive_swapped if scope["path"].startswith("/books") else receive, send)

        return wrapped

    return create
