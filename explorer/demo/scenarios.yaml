# Model-written scenarios for checklist.md, stored so that the demo runs without a model.
# Each states what a correct library does; every verdict comes from running it against the live API.

# What the probes call the same bugs, so that they share a finding with the item.
causes:
  Reading a book that does not exist answers 404: crash GET /books/{book_id} 500 Internal Server Error
  Only the librarian can delete a book: access DELETE /books/{book_id}
  A new book can have at most 100 copies: validation book body copies
  A book can be renamed to a title of up to 120 characters: validation book body title valid
  A member cannot be registered with an invalid e-mail address: validation member body email
  A book with zero copies cannot be borrowed: state empty supply loan
  Simultaneous loans cannot share the last copy: race POST /loans

fixtures:
  - name: book
    steps:
      - id: book
        as: librarian
        request: POST /books
        body: {isbn: "${digits(13)}", title: "${unique('Title ')}", author: Anonymous, copies: 1}
        undo: DELETE /books/${book['id']}

  - name: member
    steps:
      - id: member
        as: librarian
        request: POST /members
        body: {name: Test member, email: "${unique()}@example.com"}
        undo: DELETE /members/${member['id']}

  - name: loan
    given: [book]
    steps:
      - id: loan
        as: alice
        request: POST /loans
        body: {book_id: "${book['id']}"}
        undo: DELETE /loans/${loan['id']}

items:
  Reading a book that does not exist answers 404:
    - title: Reading a book that does not exist answers 404
      given: [book]
      setup:
        - {id: present, as: alice, request: "GET /books/${book['id']}"}
        - {id: deleted, as: librarian, request: "DELETE /books/${book['id']}"}
      steps:
        - {id: missing, as: alice, request: "GET /books/${book['id']}"}
      expect:
        - {says: A deleted book is not found, holds: missing.status_code == 404, basis: checklist}

  Only the librarian can delete a book:
    - title: Only the librarian can delete a book
      given: [book]
      steps:
        - {id: without_token, as: anonymous, request: "DELETE /books/${book['id']}"}
        - {id: by_member, as: alice, request: "DELETE /books/${book['id']}"}
        - {id: by_librarian, as: librarian, request: "DELETE /books/${book['id']}", control: true}
      expect:
        - {says: A delete without a token is refused, holds: without_token.status_code == 401, basis: checklist}
        - {says: A member's delete is refused, holds: by_member.status_code == 403, basis: checklist}

  A new book can have at most 100 copies:
    - title: A new book can have at most 100 copies
      given: [{use: book, with: {copies: 100}}]
      steps:
        - id: too_many
          as: librarian
          request: POST /books
          body: {isbn: "${digits(13)}", title: "${unique('Title ')}", author: Anonymous, copies: 101}
          undo: DELETE /books/${too_many['id']}
      expect:
        - {says: A book with 101 copies is refused, holds: too_many.status_code == 422, basis: checklist}

  A book can be renamed to a title of up to 120 characters:
    - title: A book can be renamed to a title of up to 120 characters
      given: [book]
      setup:
        - {id: shorter, as: librarian, request: "PATCH /books/${book['id']}", body: {title: "${letters(119)}"}}
      steps:
        - {id: longest, as: librarian, request: "PATCH /books/${book['id']}", body: {title: "${letters(120)}"}}
        - {id: too_long, as: librarian, request: "PATCH /books/${book['id']}", body: {title: "${letters(121)}"}}
      expect:
        - {says: A title of 120 characters is accepted, holds: longest.status_code == 200, basis: checklist}
        - {says: A title of 121 characters is refused, holds: too_long.status_code == 422, basis: checklist}

  A member cannot be registered with an invalid e-mail address:
    - title: A member cannot be registered with an invalid e-mail address
      given: [member]
      steps:
        - id: registered
          as: librarian
          request: POST /members
          body: {name: Test member, email: "${unique('not-an-email-')}"}
          undo: DELETE /members/${registered['id']}
      expect:
        - {says: An address without an @ is refused, holds: registered.status_code == 422, basis: checklist}

  Members cannot read each other's records:
    - title: Members cannot read each other's records
      given: [member]
      steps:
        - {id: by_member, as: alice, request: "GET /members/${member['id']}"}
        - {id: by_librarian, as: librarian, request: "GET /members/${member['id']}", control: true}
      expect:
        - {says: Another member is refused, holds: by_member.status_code == 403, basis: checklist}

  A book with zero copies cannot be borrowed:
    - title: A book with zero copies cannot be borrowed
      given: [loan, {use: book, id: unstocked, with: {copies: 0}}]
      steps:
        - id: borrowed
          as: alice
          request: POST /loans
          body: {book_id: "${unstocked['id']}"}
          undo: DELETE /loans/${borrowed['id']}
      expect:
        - {says: The loan is refused, holds: borrowed.status_code == 409, basis: checklist}

  Simultaneous loans cannot share the last copy:
    - title: Simultaneous loans cannot share the last copy
      given: [book]
      steps:
        - id: loans
          as: [alice, bob]
          request: POST /loans
          body: {book_id: "${book['id']}"}
          times: 6
          together: true
          undo: {request: "DELETE /loans/${loans[n]['id']}", as: librarian}
      expect:
        - {says: Exactly one of six loans succeeds, holds: "sum([r.is_success for r in loans]) == 1", basis: checklist}

  Borrowing takes one copy and returning gives it back:
    - title: Borrowing takes one copy and returning gives it back
      given: [{use: book, with: {copies: 3}}, loan]
      steps:
        - {id: during, as: alice, request: "GET /books/${book['id']}", control: true}
        - {id: returned, as: alice, request: "POST /loans/${loan['id']}/return", control: true}
        - {id: after, as: alice, request: "GET /books/${book['id']}", control: true}
      expect:
        - {says: Two of three copies are left during the loan, holds: "during['available'] == 2", basis: checklist}
        - {says: All three are available after it, holds: "after['available'] == 3", basis: checklist}

  A loan can be returned only once:
    - title: A loan can be returned only once
      given: [loan]
      setup:
        - {id: returned, as: alice, request: "POST /loans/${loan['id']}/return"}
      steps:
        - {id: again, as: alice, request: "POST /loans/${loan['id']}/return"}
      expect:
        - {says: A second return is refused, holds: again.status_code == 409, basis: checklist}
