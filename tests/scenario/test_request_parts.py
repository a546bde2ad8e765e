import pytest

from explorer.scenario.request_parts import next_page, path_of_link

BASE = "http://api.test/v1"


@pytest.mark.parametrize("link", ["http://api.test/v1/a?b=1", "HTTP://API.test:80/v1/a?b=1#c", "/v1/a?b=1"])
def test_a_link_under_the_base_url_gives_its_path(link):
    assert path_of_link(link, BASE) == path_of_link(link, f"{BASE}/") == "/a?b=1"


@pytest.mark.parametrize(
    ("link", "cause"),
    [
        *(
            (link, "another origin")
            for link in ["https://api.test/v1/a", "//other.test/v1/a", "http://api.test:0/v1/a"]
        ),
        *((link, "another origin") for link in ["http://api.test@other.test/v1/a", "http://me@api.test/v1/a"]),
        *((link, "leaves the base URL") for link in ["/a", "/v10/a", "/v1/../a", "http://api.test/v1/%2e%2e/a"]),
        ("7", "not a link"),
    ],
)
def test_any_other_link_is_refused(link, cause):
    with pytest.raises(ValueError, match=cause):
        path_of_link(link, BASE)


@pytest.mark.parametrize(
    ("pointer", "following"),
    [
        ("?page=2", ("/a?page=2", {})),
        ('</v1/a?p=0>; rel="prev", </v1/a?p=2>; rel="next last"', ("/a?p=2", {})),
        ('</v1/a?p=0>; title="next"; rel=prev', None),
        ({"after": 5}, ("/a", {"size": 2, "after": 5})),
        ("", None),
    ],
)
def test_the_ways_to_a_next_page(pointer, following):
    assert next_page(pointer, "/a", {"size": 2}, f"{BASE}/a?size=2", BASE) == following


def test_a_bare_cursor_is_not_taken_for_a_link():
    with pytest.raises(ValueError, match="under its parameter's name"):
        next_page("abc", "/a", {}, f"{BASE}/a", BASE)
