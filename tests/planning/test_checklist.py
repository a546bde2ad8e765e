import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from explorer.core.errors import InputError
from explorer.planning.checklists.markdown import parse_markdown
from explorer.planning.checklists.reading import read_checklist
from explorer.records.model import item_key

TEXTS = ["A café needs a <name>", "404 for /books/*"]
MARKERS = ["- ", "* ", "+ ", "• ", "•\t", "1. ", "1) ", "(1) ", "a) ", "1.2 ", "1 - ", "- [ ] ", "- [x] ", "☐ ", "[ ] "]


def texts(source):
    return [item.text for item in parse_markdown(source).items]


@pytest.mark.parametrize("marker", [*MARKERS, "", "\t", "    - ", "\t1.\t"])
def test_any_marker(marker):
    assert texts("".join(f"{marker}{text}\n" for text in TEXTS)) == TEXTS


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("title", ["# Plan\n\n", "My plan\n", "---\ntitle: Plan\n---\n"])
def test_a_saved_file_keeps_its_keys(tmp_path, encoding, title):
    body = "".join(f"- {text}\n" for text in TEXTS)
    (path := tmp_path / "plan.md").write_text(title + body, encoding=encoding, newline="\r\n")
    assert [item.key for item in read_checklist(path).items] == [item.key for item in parse_markdown(body).items]


def test_headings_and_nested_notes_are_context():
    (item,) = parse_markdown("# Plan\n## Old\n## Loans\n- Fees add up\n\t- [ ] 50 a day\n").items
    assert (item.headings, item.notes) == (["Plan", "Loans"], ["50 a day"])
    assert item.key != parse_markdown("## Loans\n- Fees add up\n  - 60 a day\n").items[0].key


@pytest.mark.parametrize("heading", ["# {}", "{}:"])
def test_the_same_words_under_two_headings_are_two_checks(heading):
    def keys(*sections):
        checklist = parse_markdown("".join(f"{heading.format(name)}\n- No name\n- {name} last\n" for name in sections))
        assert checklist.left_out == []
        return [item.key for item in checklist.items]

    books, loans = keys("Books"), keys("Loans")
    both = keys("Books", "Loans")
    assert books == [item_key("No name", [], []), item_key("Books last", [], [])]
    assert both[1::2] == [books[1], loans[1]]
    assert len({both[0], both[2], books[0]}) == 3
    assert keys("Loans", "Books") == both[2:] + both[:2]


def test_labels_between_lists_are_headings():
    items = parse_markdown("Books:\n- One\nLoans:\n- Two\n").items
    assert [(item.headings, item.text) for item in items] == [(["Books:"], "One"), (["Loans:"], "Two")]


def test_a_status_code_is_not_numbering():
    assert texts("Titles are required\n404: a missing book\n") == ["Titles are required", "404: a missing book"]


def test_a_rule_above_an_indented_list_is_not_front_matter():
    assert len(texts("---\n" + "".join(f"    - Item {number}\n" for number in range(40)))) == 40


@pytest.mark.parametrize(("content", "message"), [(b"# Plan\n", "no items"), (b"PK\3\4\0\0\0\0", "not a text file")])
def test_unusable_files(tmp_path, content, message):
    (path := tmp_path / "plan.md").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_checklist(path)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from([*MARKERS, "\n", "\n", "\t", "# ", "> ", "|a|\n|-|\n", "|", "```", "<!--", "é:"])))
def test_any_text_gives_numbered_items(parts):
    items = parse_markdown("".join(parts)).items
    assert [item.number for item in items if item.text] == list(range(1, len(items) + 1))


def test_colour_codes_hide_no_item():
    assert texts("\x1b[32m- One\x1b[0m\n- Two\n") == ["One", "Two"]
