from pathlib import Path
from types import SimpleNamespace

import pytest

from explorer.core.errors import InputError
from explorer.store.docs import MAX_FILES, MAX_PASSAGE, Docs

GUIDE = """\
# Handbook

Welcome to the team.

## Returns

A loan that is returned late costs **25 cents**
a day.

```sh
# not a heading
```

Holidays
--------

The office is closed in August.

## Members

A member needs an e-mail address.
"""


def read(files, mask=str):
    for name, content in files.items():
        (path := Path("docs", name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return Docs.read(["docs"], mask)


def operation(key, summary=""):
    method, path = key.split()
    return SimpleNamespace(method=method, path=path, summary=summary, operation_id="")


def sources(passages):
    return [passage.source for passage in passages]


RETURN = operation("POST /api/v1/loans/{id}/return")


def test_only_passages_about_the_operations_are_given():
    docs = read({"guide.md": GUIDE, "copy.md": GUIDE.replace("\n", "\r\n")})

    assert sources(docs.about([RETURN, RETURN], 5000)) == ["copy.md > Returns"]
    assert "# not a heading" in docs.about([RETURN], 5000)[0].text
    assert docs.about([operation("GET /"), operation('GET /"NEAR(*', "AND")], 5000) == []
    assert sources(docs.search('closing "OR', 5000)) == ["copy.md > Holidays"]


def test_each_operation_gets_its_best_passage_within_the_room():
    returns = "".join(f"# Return {n}\nReturn loan {n}.\n" for n in range(9))
    chosen = read({"a.md": returns, "b.md": "Members pay."}).about([RETURN, operation("GET /members")], 60)

    assert "b.md" in sources(chosen)
    assert len(chosen) == 2


@pytest.mark.parametrize(
    ("name", "code", "title"),
    [
        ("test_a.py", "import x\nasync def test_late_return():\n    pass\ndef test_other(): ...", "test_late_return"),
        ("a.spec.ts", "it('charges a late return', () => {})\nit('other', () => {})", "charges a late return"),
        ("a_test.go", "func TestLateReturn(t *testing.T) {}\nfunc TestOther() {}", "TestLateReturn"),
        ("ATest.java", "@Test\npublic void lateReturn() {}\n@Test\nvoid other() {}", "lateReturn"),
        ("a_spec.rb", 'it "charges a return" do\nend\nit "other" do\nend', "charges a return"),
    ],
)
def test_existing_tests_are_cut_by_function(name, code, title):
    assert sources(read({name: code}).about([RETURN], 5000)) == [f"{name} > {title}"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_quotation_is_found_however_it_was_saved(encoding):
    docs = read({"guide.md": (GUIDE + "Café\n").encode(encoding)})

    assert docs.source_of("RETURNED late  costs 25 cents a day.") == "guide.md > Returns"
    assert docs.source_of("returned late costs 30 cents") is None
    assert docs.source_of("") is None


def test_what_is_not_docs_stays_out():
    others = [".env", "prod.env.txt", "secrets.txt", ".git/a.md", "node_modules/a/b.md", "app.py", "a.png"]
    docs = read({name: f"return {name}" for name in others} | {"a.md": "return it", "blob.txt": b"ab\0cdefghijk"})

    assert sources(docs.search("return", 5000)) == ["a.md"]
    assert ["blob.txt" in reason for reason in docs.skipped] == [True]


def test_secrets_are_masked():
    code = 'def test_return():\n    login("hunter2", api_key="sk-123456", title="Ulysses")'
    (passage,) = read({"test_a.py": code}, lambda text: text.replace("hunter2", "[secret]")).search("return", 500)

    assert 'login("[secret]", api_key="[secret]", title="Ulysses")' in passage.text


def test_a_long_section_is_cut_without_loss():
    text = " ".join(f"return{n} return" for n in range(900)) + "\n\nreturn " + "x" * 1400
    passages = read({"a.txt": text}).search("return", 10**6)

    assert max(len(passage.text) for passage in passages) <= MAX_PASSAGE
    assert sorted(word for passage in passages for word in passage.text.split()) == sorted(text.split())


@pytest.mark.parametrize(
    ("path", "message"),
    [("gone.md", "Cannot read"), ("empty", "holds no"), (".env", "credentials"), ("a.pdf", "is a PDF")],
)
def test_a_bad_path_is_named(path, message):
    Path("empty").mkdir()
    Path("a.pdf").write_text("%PDF-1.7")
    with pytest.raises(InputError, match=message):
        Docs.read([path], str)


def test_too_many_files_are_refused():
    with pytest.raises(InputError, match="over the limit"):
        read({f"{n}.md": "" for n in range(MAX_FILES + 1)})


def test_no_docs_are_falsy():
    assert not Docs.read([], str)
    assert read({"a.md": "Words"})
