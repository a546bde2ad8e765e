"""Tool calls that a model might make against the demo API."""

NEW_BOOK = {"isbn": "${digits(13)}", "title": "${unique()}", "author": "Anonymous", "copies": 1}
BOOK = ("fixture", {"name": "book", "as": "librarian", "steps": [{"request": "POST /books", "body": NEW_BOOK}]})


def missing_book(**more):
    step = {"request": "GET /books/987654321", "status": 404}
    return "check", {"title": "A missing book must give 404", "steps": [step], **more}


def book_is_readable(**more):
    step = {"request": "GET /books/${book['id']}", "status": 200}
    return "check", {"title": "A book must be readable", "given": ["book"], "steps": [step], **more}
