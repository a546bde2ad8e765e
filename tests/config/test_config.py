import pytest

from explorer.config.file import load
from explorer.config.settings import Config
from explorer.core.errors import InputError


@pytest.fixture
def read(tmp_path):
    def read(text, *rest, encoding="utf-8"):
        (path := tmp_path / "explorer.toml").write_text(text, encoding=encoding)
        return load(path, *rest)

    return read


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("exlude = []", "Did you mean `exclude`"),
        ("actors.a.auth = {type = 'bearer', tokn = 'hunter2'}", "Did you mean `token`"),
        ("actors.anonymous.auth = {type = 'bearer', token = 'hunter2'}", "built-in actor"),
        ("actors.a.auth = {type = 'login', path = '/in'}", "either `json` or `form`"),
        ("url = '${NEVER_SET}'", "NEVER_SET, which is not set"),
        ("url = “x”", "straight quotes"),
        ("url = 'http://:hunter2@localhost'", "no credentials"),
        ("url = 'ftp://localhost'", "not an HTTP URL"),
        ("url = 'http://localhost:port'", "`url`"),
        ("exclude = ['GET,POST /a']", "not a pattern"),
        ("exclude = ['http://localhost/a']", "not a pattern"),
    ],
)
def test_errors_name_the_cause_and_no_secret(read, text, message):
    with pytest.raises(InputError, match=message) as error:
        read(text)
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_encodings(read, encoding):
    assert read("exclude = ['/café']\r\n", encoding=encoding).exclude == ["/café"]


def test_flags_win_but_lift_no_exclusion(read):
    config = read(
        "turns = 9\nurl = '${NEVER_SET}'\nexclude = ['/a']", {"turns": 0, "url": "localhost", "exclude": ["/b"]}
    )
    assert (config.turns, config.url, config.exclude) == (0, "http://localhost", ["/a", "/b"])


@pytest.mark.parametrize(
    ("auth", "secrets"),
    [
        ("type = 'bearer', token = 'Bearer hunter2'", {"hunter2"}),
        ("type = 'basic', username = 'al', password = 'hunter2'", {"hunter2"}),
        ("type = 'basic', username = 'hunter2', password = ''", {"hunter2"}),
        ("type = 'login', path = '/in', json = {pin = 'hunter2', more = {pin = 'hunter3'}}", {"hunter2", "hunter3"}),
    ],
)
def test_literal_secrets_are_withheld(read, auth, secrets):
    config = read(f"actors.a.auth = {{{auth}}}")
    assert "hunter" not in config.model_dump_json() + repr(config)
    assert set(config.secret_values()) == secrets


def test_a_credential_in_a_header_flag_becomes_an_actor(read):
    config = read("", {}, ["Authorization: Bearer hunter2", "X-Tenant: a:b"])
    assert config.headers == {"X-Tenant": "a:b"}
    assert config.reveal(config.actors["user"].auth.value) == "Bearer hunter2"
    with pytest.raises(InputError, match="Name: value"):
        read("", {}, ["hunter2"])


@pytest.mark.parametrize(
    ("pattern", "forbidden"),
    [
        *((text, True) for text in ["DELETE", "delete\t/a/{id}", "* /a/*", "a/1/", "*"]),
        *((text, False) for text in ["GET /a/*", "/a", "/a/{id}/b"]),
    ],
)
def test_patterns(pattern, forbidden):
    assert Config(exclude=[pattern]).forbids("DELETE", "/a/1") is forbidden


@pytest.mark.parametrize(
    ("typed", "url", "writes"),
    [
        (" localhost:8000/v1/ ", "http://localhost:8000/v1", "own"),
        ("[::1]:80", "http://[::1]:80", "own"),
        ("HTTPS://api.example", "https://api.example", "none"),
        ("127.0.0.1.example", "https://127.0.0.1.example", "none"),
    ],
)
def test_urls_as_typed(typed, url, writes):
    config = Config(url=typed)
    assert (config.url, config.write_mode) == (url, writes)


def test_no_break_spaces_count_only_inside_quotes(read):
    assert read("model\u00a0=\u00a0'a\u00a0b'").model == "a\u00a0b"
