import pytest

from explorer.records.titles import meaning_of


@pytest.mark.parametrize(
    ("title", "meaning"),
    [
        ("Crash on a null title (POST /books)", "Crash on a null title"),
        ("POST /books accepts a null title", "Accepts a null title"),
        ("POST /books: accepts a null title", "Accepts a null title"),
        ("POST /books/{id}/lend accepts a null date", "POST /books/{id}/lend accepts a null date"),
        ("isbn is not checked", "isbn is not checked"),
    ],
)
def test_a_title_leads_with_what_is_wrong(title, meaning):
    assert meaning_of(title, "POST /books") == meaning
