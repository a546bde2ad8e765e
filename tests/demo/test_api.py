"""The demo API without bugs is correct, and its server behaves."""

import json
import socket
from urllib.parse import urlsplit

import httpx
import pytest

from explorer.core.errors import InputError
from explorer.demo.api.app import create_app
from explorer.demo.bugs import Bug
from explorer.demo.kit import TOKENS
from explorer.demo.server import serving
from explorer.scenario.functions import digits, today, unique

ODD_VALUES = [None, True, -1, 1.5, 10**30, float("nan"), "", "1", "\ud800", "x" * 5000, [], {}]


@pytest.fixture(scope="module")
def api():
    """A client for the clean library, signed in as the librarian."""
    with serving([]) as url, httpx.Client(base_url=url, headers=signed("librarian"), trust_env=False) as client:
        yield client


def signed(actor):
    return {"Authorization": f"Bearer {TOKENS[f'DEMO_{actor.upper()}_TOKEN']}"}


def new_book(**changes):
    return {"isbn": digits(13), "title": "Title", "author": "Author", "copies": 1} | changes


def new_member(**changes):
    return {"name": "Name", "email": f"{unique()}@example.com"} | changes


def create(api, path, body, actor="librarian"):
    return api.post(path, json=body, headers=signed(actor)).raise_for_status().json()


@pytest.fixture
def book(api):
    return create(api, "/books", new_book())


@pytest.fixture
def member(api):
    return create(api, "/members", new_member())


@pytest.fixture
def loan(api, book):
    return create(api, "/loans", {"book_id": book["id"]}, "alice")


def test_the_description_is_the_same_whichever_bugs_are_on():
    assert create_app(list(Bug)).openapi() == create_app([]).openapi()


def test_exactly_the_operations_that_declare_security_refuse_a_wrong_token(api):
    for path, operations in api.get("/openapi.json").json()["paths"].items():
        target = path.format(book_id=0, member_id=0, loan_id=0)
        for method, operation in operations.items():
            status = api.request(method, target, headers={"Authorization": "Bearer wrong"}).status_code
            assert (status == 401) == ("security" in operation), (method, path)
            assert str(status) in operation["responses"]


def test_odd_values_are_refused_in_every_field(api, book, member):
    loan = {"book_id": book["id"], "member_id": member["id"], "starts_on": today(), "due_on": today()}
    writes = [
        ("POST", "/books", new_book()),
        ("PATCH", f"/books/{book['id']}", {"title": "Title", "author": "Author", "copies": 1}),
        ("POST", "/members", new_member()),
        ("PATCH", f"/members/{member['id']}", new_member()),
        ("POST", "/loans", loan),
    ]
    for method, path, valid in writes:
        for field, value in ((field, value) for field in [*valid, "id", "\ud800"] for value in ODD_VALUES):
            if value == "1" and field in ("title", "author", "name"):
                continue
            content = json.dumps(valid | {field: value})
            answer = api.request(method, path, content=content, headers={"Content-Type": "application/json"})
            assert answer.status_code == (404 if value == 10**30 and field.endswith("_id") else 422), (path, content)
        assert api.request(method, path, json=valid).is_success


@pytest.mark.parametrize("content", [b"", b"{", b"null", b"[]", b"\xff\xfe\xfd", b"[" * 100_000], ids=range(6))
@pytest.mark.parametrize("content_type", ["application/json", "text/plain"])
def test_an_unreadable_body_is_refused(api, content, content_type):
    assert api.post("/books", content=content, headers={"Content-Type": content_type}).status_code in (400, 422)


@pytest.mark.parametrize("email", ["a", "a@", "@b.org", "a@b", "a b@c.org", "a..b@c.org", "a@-b.org", "a@b.org\n"])
def test_invalid_addresses_are_refused(api, member, email):
    assert api.post("/members", json=new_member(email=email)).status_code == 422
    assert api.patch(f"/members/{member['id']}", json={"email": email}).status_code == 422


def test_addresses_are_unique_whatever_their_case(api, member):
    shouted = member["email"].upper()
    assert api.post("/members", json=new_member(email=shouted)).status_code == 409
    assert api.patch(f"/members/{member['id']}", json={"email": "BOB@example.com"}).status_code == 409
    assert api.patch(f"/members/{member['id']}", json={"email": shouted}).json() == member | {"email": shouted}


def test_pages_cover_a_filtered_list_once(api):
    author = unique()
    books = [create(api, "/books", new_book(author=author)) for _ in range(3)]
    pages = [api.get("/books", params={"author": author, "limit": 2, "offset": n}).json() for n in (0, 2, 4)]
    assert [page["items"] for page in pages] == [books[:2], books[2:], []]
    assert {page["total"] for page in pages} == {3}


@pytest.mark.parametrize("query", ["limit=0", "limit=101", "offset=-1", f"offset={10**30}", "status=", "book_id=x"])
def test_bad_queries_are_refused(api, query):
    assert api.get(f"/loans?{query}").status_code == 422


def test_a_refused_update_changes_nothing(api, book, loan):
    path = f"/books/{book['id']}"
    assert api.patch(path, json={"title": "Other", "copies": 0}).status_code == 409
    assert api.get(path).json() == book | {"available": 0}
    assert api.patch(path, json={"copies": 3}).json() == book | {"copies": 3, "available": 2}


def test_members_are_kept_out_of_each_others_loans(api, book, loan):
    bob, path = signed("bob"), f"/loans/{loan['id']}"
    in_her_name = {"book_id": book["id"], "member_id": loan["member_id"]}
    assert api.get(path, headers=bob).status_code == 403
    assert api.delete(path, headers=bob).status_code == 403
    assert api.post("/loans", json=in_her_name, headers=bob).status_code == 403
    assert api.get("/loans", params={"book_id": book["id"]}, headers=bob).json()["items"] == []
    assert api.get("/loans", params={"book_id": book["id"]}, headers=signed("alice")).json()["items"] == [loan]


def test_deleting_a_member_leaves_no_loan_behind(api, book, member):
    loan = create(api, "/loans", {"book_id": book["id"], "member_id": member["id"]})
    assert api.delete(f"/members/{member['id']}").status_code == 409
    assert api.post(f"/loans/{loan['id']}/return").json()["late_fee_cents"] == 0
    assert api.delete(f"/members/{member['id']}").status_code == 204
    assert api.get(f"/loans/{loan['id']}").status_code == 404
    assert api.post("/loans", json={"book_id": book["id"], "member_id": member["id"]}).status_code == 404


def test_a_member_with_a_token_stays(api):
    assert api.delete(f"/members/{api.get('/me').json()['id']}").status_code == 409


@pytest.mark.parametrize("returned", [False, True])
def test_a_deleted_loan_frees_its_copy_once(api, book, loan, returned):
    if returned:
        api.post(f"/loans/{loan['id']}/return").raise_for_status()
    api.delete(f"/loans/{loan['id']}").raise_for_status()
    assert api.get(f"/books/{book['id']}").json() == book


@pytest.mark.parametrize(("starts_on", "due_on"), [("2030-01-01", "2030-01-15"), ("9999-12-30", "9999-12-31")])
def test_a_loan_is_due_in_two_weeks_or_when_the_calendar_ends(api, book, starts_on, due_on):
    assert create(api, "/loans", {"book_id": book["id"], "starts_on": starts_on})["due_on"] == due_on


def test_the_server_is_silent_and_frees_its_port(capfd):
    with serving(list(Bug)) as url:
        assert httpx.get(f"{url}/books/0", trust_env=False).status_code == 500
    with serving([], urlsplit(url).port) as again:
        assert httpx.get(f"{again}/books/0", trust_env=False).status_code == 404
    assert again == url
    assert capfd.readouterr() == ("", "")


def test_a_busy_port_is_an_input_error():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(InputError, match=f"port {port}: .*Choose another"), serving([], port):
            pass


def test_an_impossible_port_is_an_input_error():
    with pytest.raises(InputError, match="not a port"), serving([], 70_000):
        pass
