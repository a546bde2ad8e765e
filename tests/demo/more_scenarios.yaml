# Model-written scenarios for the demo bugs that the shipped checklist leaves to exploration.
# The fixtures are those of explorer/demo/scenarios.yaml.

items:
  No two books have the same ISBN:
    - title: No two books have the same ISBN
      given: [book]
      steps:
        - id: twin
          as: librarian
          request: POST /books
          body: {isbn: "${book['isbn']}", title: "${unique('Title ')}", author: Anonymous, copies: 1}
          undo: DELETE /books/${twin['id']}
      expect:
        - {says: A second book with the ISBN is refused, holds: twin.status_code == 409, basis: spec}

  A member cannot return another member's loan:
    - title: A member cannot return another member's loan
      given: [loan]
      steps:
        - {id: by_other, as: bob, request: "POST /loans/${loan['id']}/return"}
        - {id: by_borrower, as: alice, request: "POST /loans/${loan['id']}/return", control: true}
      expect:
        - {says: Another member is refused, holds: by_other.status_code == 403, basis: spec}

  A book with open loans cannot be deleted:
    - title: A book with open loans cannot be deleted
      given: [loan]
      steps:
        - {id: while_lent, as: librarian, request: "DELETE /books/${book['id']}"}
        - {id: returned, as: alice, request: "POST /loans/${loan['id']}/return", control: true}
        - {id: once_returned, as: librarian, request: "DELETE /books/${book['id']}", control: true}
      expect:
        - {says: The delete is refused while the loan is open, holds: while_lent.status_code == 409, basis: spec}

  A loan cannot be due before it starts:
    - title: A loan cannot be due before it starts
      given:
        - {use: book, with: {copies: 2}}
        - {use: loan, with: {starts_on: "${today()}", due_on: "${today(7)}"}}
      steps:
        - id: backwards
          as: alice
          request: POST /loans
          body: {book_id: "${book['id']}", starts_on: "${today(7)}", due_on: "${today()}"}
          undo: DELETE /loans/${backwards['id']}
      expect:
        - {says: The loan is refused, holds: backwards.status_code == 422, basis: spec}

  The late fee is 25 cents for each day after the due date:
    - title: The late fee is 25 cents for each day after the due date
      given: [{use: loan, with: {starts_on: "${today(-10)}", due_on: "${today(-3)}"}}]
      steps:
        - {id: returned, as: alice, request: "POST /loans/${loan['id']}/return", control: true}
      expect:
        - says: Only the days after the due date are charged
          holds: returned['late_fee_cents'] == 25 * (timestamp(returned['returned_on']) - timestamp(loan['due_on'])) / 86400
          basis: spec
