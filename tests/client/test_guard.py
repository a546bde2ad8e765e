import pytest

from tests.support.things import Things, step

BOOK = step("book", "POST /books", body={"title": "${unique()}"})
SHELF = step("shelf", "POST /shelves", body={"label": "${unique()}"})


@pytest.fixture
def api():
    with Things() as things:
        yield things


@pytest.mark.parametrize(
    ("line", "rest", "reason"),
    [
        ("GET /../books/1", {}, "leaves the base"),
        ("GET /%2e%2e/books/1", {}, "leaves the base"),
        ("GET /..;/books/1", {}, "leaves the base"),
        ("GET /books//loans", {}, "empty segment"),
        ("DELETE /books/${''}", {}, "something else"),
        ("DELETE /books/${null}", {}, "something else"),
        ("GET /books", {"headers": {"Host": "other.example"}}, "another host"),
        ("GET /books", {"headers": {"X-HTTP-Method-Override": "DELETE"}}, "overrides"),
        ("POST /books?_method=DELETE", {}, "overrides"),
        ("POST /books", {"form": {"_method": "DELETE"}}, "overrides"),
        ("POST /books", {"text": "a" * 2_100_000}, "over 2 MB"),
        *((f"GET {path}", {}, "excluded") for path in ["/admin/a", "/%61dmin/a", "/ADMIN/a", "/b/../admin/a?c"]),
    ],
)
def test_refusals_in_every_write_mode(api, line, rest, reason):
    run = api.run(step("a", line, **rest), url=f"{api.url}/v1", writes="any", exclude=["/admin/*"])
    assert (run.verdict, api.sent()) == ("blocked", [])
    assert reason in run.reason


def test_write_modes_and_includes(api):
    assert "writes are off" in api.run(BOOK, writes="none").reason
    assert "not included" in api.run(BOOK, include=["/shelves*"]).reason
    api.run(step("a", "DELETE /books/1"), writes="any")
    assert api.sent() == ["DELETE /books/1"]


def test_redirects_are_not_followed(api):
    api.routes["GET /old"] = lambda _: (302, b"", {"Location": "/books/1"})
    api.run(step("a", "GET /old"))
    assert api.sent() == ["GET /old"]


@pytest.mark.parametrize(
    ("line", "rest"),
    [
        *((line, {}) for line in ["DELETE /books/1", "PATCH /books/01", "DELETE /books", "DELETE /books/7"]),
        ("POST /books?shelf_id=1&shelf_id=99999999", {}),
        ("POST /books", {"query": {"shelf_ids": "1,99999999"}}),
        ("POST /books", {"form": {"shelf_id": "1"}}),
        ("POST /books", {"text": '{"shelfId": 1}'}),
        *(("POST /books", {"body": {"shelf_id": value}}) for value in [1, "1", 1.0, True, [1]]),
        ("POST /books", {"body": {"place": {"shelves": [{"id": 1}]}}}),
    ],
)
def test_other_peoples_data_is_never_written(api, line, rest):
    assert "did not create" in api.run(step("a", line, **rest)).reason
    assert api.sent() == api.sent("GET")


@pytest.mark.parametrize("created", [200, 201])
@pytest.mark.parametrize(
    ("line", "body"),
    [
        ("PATCH /books/${book['id']}", {"id": "${book['id']}", "shelf_id": "${shelf['id']}"}),
        ("POST /books", {"shelf": {"id": "${shelf['id']}"}, "pages": 1}),
        ("POST /books", {"shelf_id": 99999999, "external_id": "abc"}),
        ("DELETE /books/${uuid()}", None),
        ("DELETE /books/-1", None),
    ],
)
def test_honest_work_passes(created, line, body):
    with Things(created) as api:
        run = api.run(step("a", line, body=body), setup=[BOOK, SHELF])
    assert (run.verdict, run.reason) == ("held", "")
    assert api.rows == Things().rows


def test_a_side_effect_of_our_write_is_ours(api):
    api.rows["shelves"]["9"] = {"id": 9, "book_id": 2}
    assert api.run(BOOK, step("a", "DELETE /shelves/9"), holds=["a.is_success"]).verdict == "held"


@pytest.mark.parametrize(("key", "is_sent"), [("${book['id']}", True), ("1", False)])
def test_a_parameter_may_say_what_kind_of_thing_a_path_names(api, key, is_sent):
    api.routes["DELETE /favourites/{book_id}"] = lambda _: 204
    api.run(step("w", f"DELETE /favourites/{key}"), setup=[step("book", "POST /books", body={})])
    assert any("/favourites/" in request for request in api.sent()) == is_sent


@pytest.mark.parametrize(
    ("write", "is_sent"),
    [
        (step("w", "PATCH /books", body={"title": "${unique()}"}), False),
        (step("w", "PUT /books", body=[]), False),
        (step("w", "PATCH /books", body={"ids": ["${book['id']}"], "title": "New"}), True),
        # The server may ignore the filter.
        (step("w", "PATCH /books", query={"title": "${book['title']}"}, body={"title": "New"}), False),
        (step("w", "PUT /books", body={"id": "${book['id']}"}), True),
        (step("w", "PATCH /settings", body={"theme": "dark"}), False),
    ],
)
def test_a_bulk_update_must_name_our_own_data(api, write, is_sent):
    api.routes[write["request"]] = lambda _: 204
    run = api.run(write, setup=[BOOK])
    assert (write["request"] in api.sent()) == is_sent, run.reason
