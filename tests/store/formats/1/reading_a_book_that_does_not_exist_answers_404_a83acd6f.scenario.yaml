# Written by explorer, which leaves this file alone once it is edited. (a83acd6f b0571110)
version: 1
id: F-1
api: Lending library
title: Reading a book that does not exist answers 404 (got 500)
operation: GET /books/{book_id}
fingerprint: 61e26f170d9ba2d7
aliases:
- dc39ae1468f75111
item: 50ec735e42e371ac
seen: 3
rounds: 3
deliberate: []
scenario:
  title: Reading a book that does not exist answers 404
  setup:
  - id: book
    as: librarian
    request: POST /books
    body:
      isbn: ${digits(13)}
      title: ${unique('Title ')}
      author: Anonymous
      copies: 1
    undo:
      request: DELETE /books/${book['id']}
  - id: present
    as: alice
    request: GET /books/${book['id']}
  - id: deleted
    as: librarian
    request: DELETE /books/${book['id']}
  steps:
  - id: missing
    as: alice
    request: GET /books/${book['id']}
  expect:
  - says: A deleted book is not found
    holds: missing.status_code == 404
    basis: checklist
