import pytest

from explorer.spec.patterns import matching_text
from explorer.spec.validation import violations


@pytest.mark.parametrize(
    ("pattern", "good", "bad"),
    [
        (r"^\p{Lu}\p{Ll}+-\p{N}{2}$", "Été-42", "été-42"),
        (r"^[\p{L}\p{Zs}.]{2,255}$", "Zoë K.", "R2"),
        (r"^[^\p{L}\s]+$", "1!", "é"),
        (r"^\P{L}\pL$", "1é", "éé"),
        (r"^\p{Alpha}\p{Alnum}{8,}$", "a12345678", "123456789"),
        (r"^\p{XDigit}{4}[\p{Punct}]$", "00fF$", "00fG$"),
        (r"^\P{XDigit}$", "g", "f"),
        (r"^[\p{L}-_]+$", "a-_", "a1"),
        (r"^[\w-.]+$", "a-.", "a b"),
        (r"^\p{javaUpperCase}\p{InBasicLatin}$", "Éa", "Éé"),
        (r"^\p{Script=Greek}{3}$", "λλλ", "abc"),
        (r"^[[:upper:]][[:xdigit:]]$", "Af", "Ag"),
        (r"^(?<year>\d{4})/[^/]+$", "2030/a", "2030/a/b"),
        (r"^(?=.*\p{Lu})(?=.*\d).{8,}$", "Abcdefg1", "abcdefg1"),
        (r"^\\p\{L\}$", r"\p{L}", "a"),
    ],
)
def test_a_pattern_is_judged_and_sampled(pattern, good, bad):
    schema = {"type": "string", "pattern": pattern}
    assert violations(schema, good, "request") == violations(schema, matching_text(pattern), "request") == []
    assert [each.keyword for each in violations(schema, bad, "request")] == ["pattern"]


def test_a_sample_is_plain_and_short_where_it_may_be():
    text = matching_text(r"^[\p{L} '-]{0,500}[^/]$")
    assert text.isascii() and text.isalnum() and len(text) < 10


@pytest.mark.parametrize("pattern", ["(", r"\p{Nonsense}", r"^a{99999999}$", r"^(?!a)a$"])
def test_no_sample_is_better_than_a_wrong_one(pattern):
    assert matching_text(pattern) is None
