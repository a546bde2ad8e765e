# Written by explorer, which leaves this file alone once it is edited. (4cae4de0 e5733b1c)
version: 1
id: F-3
api: Lending library
title: Simultaneous loans cannot share the last copy
operation: POST /loans
fingerprint: 4cb491b5c1589fb3
aliases:
- 746e97aa59a20028
kind: race
item: f2693f27806d503b
seen: 5
rounds: 5
deliberate: []
scenario:
  title: Simultaneous loans cannot share the last copy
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
  steps:
  - id: loans
    as:
    - alice
    - bob
    request: POST /loans
    body:
      book_id: ${book['id']}
    times: 6
    together: true
    undo:
      request: DELETE /loans/${loans[n]['id']}
      as: librarian
  expect:
  - says: Exactly one of six loans succeeds
    holds: sum([r.is_success for r in loans]) == 1
    basis: checklist
