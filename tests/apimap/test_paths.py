import pytest

from explorer.apimap.paths import collection_path, is_item, operation_in, path_templates
from tests.support.live import described


def operation_at(path):
    [operation] = described(f"GET {path}").operations
    return operation


@pytest.mark.parametrize(
    "path", ["/books/{id}", "/books/{id}/", "/books/{id}.json", "/books({id})", "/books('{id}')", "/books(isbn='{id}')"]
)
def test_an_item_is_known_in_each_style_of_address(path):
    assert is_item(operation_at(path))
    assert collection_path(operation_at(path)) == "/books"


@pytest.mark.parametrize("path", ["/books", "/books/{id}/loans", "/books/{id}:lend"])
def test_a_list_or_an_action_is_no_item(path):
    assert not is_item(operation_at(path))


def test_a_slash_inside_an_expression_does_not_end_its_parameter():
    operation, shelf = operation_at("/shelves/{shelf}/books/{id}"), "${link.split('/')[-1]}"
    assert path_templates(operation, f"/shelves/{shelf}/books/7?page=2") == [shelf, "7"]
    assert path_templates(operation, f"/shelves/{shelf}") is None


@pytest.mark.parametrize("key", ["PATCH /loans/{id}", "PATCH /loans/{id} on hold"])
def test_the_key_of_a_move_gives_its_operation(key):
    assert operation_in(key) == "PATCH /loans/{id}"
