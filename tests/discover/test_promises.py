import pytest

from explorer.discover.promises.sentences import sentences_of
from explorer.discover.promises.states import forbidden_starts
from tests.support.live import description_of


@pytest.mark.parametrize(
    ("prose", "forbidden"),
    [
        ("Only a `draft` or `in_review` post can be published.", {"published", "archived"}),
        ("Possible only while the status is draft.", {"in_review", "published", "archived"}),
        ("The status must be 'in review'.", {"draft", "published", "archived"}),
        ("An archived post cannot be published.", {"archived"}),
        ("If the post is already published, the answer is 409.", {"published"}),
        ("A post can be published only once.", {"published"}),
        ("Publishes a draft post.", {"in_review", "published", "archived"}),
        ("Publishes a draft post. One that is in review is approved first.", {"published", "archived"}),
        ("Archived and published posts give 409.", {"archived", "published"}),
        ("Anything but a draft is refused.", {"in_review", "published", "archived"}),
        ("An archived post must be in review first.", {"archived"}),
        ("Shows the text of a draft post, once.", {"in_review", "published", "archived"}),
        ("Publishes a draft post, or one in review.", {"published", "archived"}),
        ("Only admins can publish an archived post.", set()),
        ("Only published posts are shown to readers.", set()),
        ("An archived post cannot be published unless it is forced.", set()),
        ("Turns a draft into a published post.", set()),
    ],
)
def test_only_plain_phrases_restrict_a_status(prose, forbidden):
    paths = {"/posts/{id}/publish": {"post": {"description": prose, "responses": {}}}}
    [operation] = description_of(
        {"openapi": "3.1.0", "info": {"title": "T", "version": "1"}, "paths": paths}
    ).operations
    states = {"draft", "in_review", "published", "archived"}
    assert set(forbidden_starts(operation, sentences_of(operation), states, "published", "post")) == forbidden
