"""The terminal UI.

`state` and the listings turn events into what is on view, with no widget in them. `rows`, `pages`, `overview`,
`coverage`, `proposal` and `headline` word and colour that. `widgets`, `dialogs` and `screen` put it on screen.
`keys` lists what a person can do, `deciding`, `sending`, `steering` and `unblocking` do it, and `app` holds it all
together.

Text is always built as `Content`, never handed to Textual as a string, which would be read as markup.
"""
