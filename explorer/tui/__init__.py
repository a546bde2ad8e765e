"""The terminal UI.

- `state` and the listings turn events into what is on view, with no widget in them.
- `rows`, `pages`, `map_pages`, `overview`, `coverage`, `proposal` and `headline` word and colour that.
- `widgets`, `dialogs`, `editor` and `screen` put it on screen.
- `keys` lists what a person can do, and `deciding`, `sending`, `steering` and `unblocking` do it.
- `app` holds it all together.
- `start` and `start_form` are a second application, which asks what to audit.

Text is always built as `Content`, never handed to Textual as a string, which would be read as markup.
"""
