"""Tables of test cases, and Gherkin features, as checklists."""

import csv
import io
import re
import tracemalloc
from pathlib import Path
from zipfile import ZipFile

import openpyxl
import pytest
from openpyxl.comments import Comment

from explorer.core.errors import InputError
from explorer.core.files import MEGABYTE
from explorer.planning.checklists.reading import read_checklist
from explorer.records.model import item_key
from tests.support.commands import explorer

ROWS = [
    ["ID", "Title", "Steps", "Expected"],
    ["C1", "Order", '1. Sign in as "Ann"\n2. POST /orders, with one copy; no more', 201],
    ["", "", "Read it back", 200],
    ["C2", "Order", "POST /orders", 409],
    ["C2", "Order", "Read the stock", 0],
]
CASES = [
    (
        "Order",
        [
            "ID: C1",
            'Steps: 1. Sign in as "Ann" 2. POST /orders, with one copy; no more',
            "Expected: 201",
            "Steps: Read it back",
            "Expected: 200",
        ],
    ),
    ("Order", ["ID: C2", "Steps: POST /orders", "Expected: 409", "Steps: Read the stock", "Expected: 0"]),
]
FEATURE = """Feature: Orders
  Background: In the shop
    Given a book
  Rule: Stock counts
    Scenario: An order is placed
      When Ann sends
        | copies |
        | 1      |
    Scenario Outline: Quantities
      Then <copies> copies get <status>
      Examples: Refused
        | copies | status |
        | 0      | 422    |
        | 99     | 409    |
    Scenario Outline: Later
      Then <x>
      Examples:
        | x |
"""


def read(name, text, **options):
    Path(name).write_text(text, **options)
    return read_checklist(Path(name))


def cases(checklist):
    return [(item.text, item.notes) for item in checklist.items]


def delimited(delimiter):
    csv.writer(text := io.StringIO(), delimiter=delimiter, lineterminator="\n").writerows(ROWS)
    return text.getvalue()


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("a.csv", "{}"),
        ("a.CSV", "sep=;\n{}\n"),
        ("a.txt", "{}"),
        ("a.md", "# Plan\n```\n{}```"),
        ("a.md", "```csv\n{}```"),
    ],
)
def test_a_case_is_one_item_however_many_lines_and_rows_it_has(delimiter, name, form):
    checklist = read(name, form.format(delimited(delimiter)), encoding="utf-8-sig", newline="\r\n")
    assert (cases(checklist), checklist.left_out) == (CASES, [])


@pytest.mark.parametrize(
    ("above", "caption"),
    [
        ("Sprint 4,,,\n,,,\n", ["Sprint 4"]),
        ("Details,,Outcome,\n", ["Details Outcome"]),
        ("Project name,Shop\nAuthor,Ann\n", ["Project name Shop", "Author Ann"]),
    ],
)
def test_what_stands_above_the_header_is_context(above, caption):
    checklist = read("a.csv", above + delimited(","))
    assert (cases(checklist), checklist.items[0].headings) == (CASES, caption)


@pytest.mark.parametrize("header", ["Title,", "Check,Expected"])
def test_a_case_that_looks_like_a_header_is_a_case(header):
    titles = ["Add a book", "Duplicate name", "Lend a book", "Return a book", "Pay a fee"]
    rows = [f"{title},Refused,see test,High" if title == "Duplicate name" else f"{title}," for title in titles]
    text = "\n".join([header, *rows])
    assert [item.text for item in read("a.csv", text).items] == titles


def test_a_row_of_totals_is_no_step_of_the_last_case():
    checklist = read("a.csv", delimited(",") + "Total,,,810\n")
    assert (cases(checklist), checklist.left_out) == (CASES, ["the last row, taken for totals: Total 810"])
    assert cases(read("a.csv", "Title,Expected\nTotal,200\n")) == [("Total", ["Expected: 200"])]


def workbook_of(rows):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    return workbook


def read_saved(workbook, replacing=()):
    """Replacements in its XML stand for what other programs write."""
    workbook.save(saved := io.BytesIO())
    with ZipFile(saved) as source, ZipFile("cases.xlsx", "w") as target:
        for name in source.namelist():
            xml = source.read(name).decode()
            for old, new in replacing:
                xml = re.sub(old, new, xml)
            target.writestr(name, xml)
    return read_checklist(Path("cases.xlsx"))


def test_cells_that_are_only_formatted_take_no_memory():
    workbook = workbook_of(ROWS)
    workbook.active["Z20000"].number_format = "0.00"
    tracemalloc.start()
    try:
        assert cases(read_saved(workbook)) == CASES
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 30 * MEGABYTE  # the buffer for the file takes 20


def test_a_sheet_is_read_beyond_the_size_that_it_states():
    assert cases(read_saved(workbook_of(ROWS), [('ref="A1:D5"', 'ref="A1"')])) == CASES


def test_a_formula_gives_its_result_or_a_warning():
    workbook = workbook_of([["Title", "Expected"], ["Order", "=200+1"], ["Cancel", "=T(0)"], ["Refund", "=400+9"]])
    results = [(r"(200\+1</f>)<v.*?</c>", r"\1<v>201</v></c>"), ('<c r="B3"', '<c r="B3" t="str"')]
    checklist = read_saved(workbook, results)
    assert cases(checklist) == [("Order", ["Expected: 201"]), ("Cancel", []), ("Refund", [])]
    assert checklist.left_out == [
        "formulas with no result, in Sheet: B4. Open it in a spreadsheet program and save it."
    ]


def test_comments_on_cells_get_a_warning():
    workbook = workbook_of(ROWS)
    workbook.active["B2"].comment = Comment("Also as a guest", "")
    assert read_saved(workbook).left_out == ["the comments on its cells. Copy any that matter into a column."]


def test_a_workbook_with_a_caption_and_a_hidden_sheet():
    workbook = workbook_of([["Sprint 4"], [], *ROWS])
    workbook.create_sheet("Old").append(["Gone"])
    workbook["Old"].sheet_state = "hidden"
    checklist = read_saved(workbook)
    assert (cases(checklist), checklist.left_out) == (CASES, ["the hidden sheet Old"])
    assert checklist.items[0].headings == ["Sheet", "Sprint 4"]


@pytest.mark.parametrize(
    ("text", "titles"),
    [
        (
            "Books are listed, newest first\nLoans end\nFees add up\n",
            ["Books are listed, newest first", "Loans end", "Fees add up"],
        ),
        ("Title\nLoans end\n", ["Loans end"]),
        ("T1,Loans end,204\nT2,Fees add up,200\n", ["Loans end", "Fees add up"]),
        (
            "Nr;Bereich;Fall;Schritte\n1;Kauf;Ohne Geld;Erst dies und dann das\n2;Kauf;Mit Geld;Nur das\n",
            ["Ohne Geld", "Mit Geld"],
        ),
    ],
)
def test_one_column_no_header_and_another_language(text, titles):
    assert [item.text for item in read("a.csv", text).items] == titles


def test_numbers_in_a_markdown_table_are_kept():
    checklist = read("a.md", "| No | Check | Copies |\n|-|-|-|\n| 1 | Order | 0 |\n| 2 | Order | 99 | and more |\n")
    assert cases(checklist) == [("Order", ["Copies: 0"]), ("Order", ["Copies: 99", "and more"])]


def test_a_row_that_the_release_read_whole_keeps_its_key():
    (item,) = read("a.md", "| # | Title | Steps |\n|-|-|-|\n| 1 | Fees | Return it late |\n").items
    assert (item.text, item.notes) == ("Fees", ["Steps: Return it late"])
    assert item.key == item_key("Return it late", ["Title: Fees"], [])


def test_a_feature_gives_an_item_for_each_scenario_and_example_row():
    checklist = read("a.feature", FEATURE)
    assert cases(checklist) == [
        ("An order is placed", ["Given a book", "When Ann sends", "copies", "1"]),
        ("Quantities (copies = 0, status = 422)", ["Refused", "Given a book", "Then 0 copies get 422"]),
        ("Quantities (copies = 99, status = 409)", ["Refused", "Given a book", "Then 99 copies get 409"]),
    ]
    assert checklist.items[0].headings == ["Orders", "In the shop", "Stock counts"]
    assert checklist.left_out == ["the outline Later, whose examples have no rows"]


def test_a_scenario_has_its_own_tags_and_its_features_as_a_note():
    checklist = read("a.feature", "@admin\nFeature: Orders\n  @slow\n  Scenario: Listed\n    Given a book\n")
    assert cases(checklist) == [("Listed", ["Given a book", "Tags: @admin @slow"])]


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("a.feature", "Feature: A\n  Scenario: B\n    Given c\n  nonsense\n", r"not valid Gherkin.*\(4:3\)"),
        ("a.csv", 'ID,Title\n1,"Open\n2,Lost\n', "a quote is never closed"),
        ("a.xlsx", "ID,Title", "not an Excel workbook"),
        ("a.xls", "", "Save it as .xlsx or .csv"),
    ],
)
def test_a_file_that_cannot_be_read_is_explained(name, text, said):
    with pytest.raises(InputError, match=said):
        read(name, text)


def test_a_run_says_how_many_items_it_read_and_what_it_left_out(library):
    Path("plan.md").write_text("# Plan\nFor all.\n- One\n- Two\n- One\n\n## Also\nFees must add up.\n")
    said = explorer(library(), "--checklist", "plan.md").stderr
    assert "Read 2 items from plan.md." in said
    assert [line.partition(": ")[2] for line in said.splitlines() if "Left out" in line] == [
        "Left out of plan.md: a repeat of item 1, One",
        "Left out of plan.md: text with no item under it: Fees must add up.",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Status,Title,Case ID\n201,An order is placed,TC-1\n200,An order is placed,TC-1\n",
        "```csv\nID,Title,Status\nTC-1,An order\u00a0is placed,201\nTC-1,An order is placed,200\n```\n",
    ],
)
def test_the_steps_of_a_case_stay_together_in_an_untidy_export(text):
    [item] = read("cases.csv", text).items
    assert [note for note in item.notes if "Status" in note] == ["Status: 201", "Status: 200"]


@pytest.mark.parametrize(
    ("name", "text", "titles", "left_out"),
    [
        (
            "a.csv",
            "Health check\nOrder 1,000 books\nFees add up\n",
            ["Health check", "Order 1,000 books", "Fees add up"],
            "",
        ),
        ("a.tsv", "Loans end\t\nFees add up\t\nBooks sell\tflaky\n", ["Loans end", "Fees add up", "Books sell"], ""),
        (
            "a.csv",
            "Add a book,It shows\nLend a book,It is out\n",
            ["Lend a book"],
            "taken for the headings: Add a book",
        ),
        ("a.md", "```csv\nAdd a book,It shows\nLend a book,It is out\n```", ["Lend a book"], "headings: Add a book"),
        ("a.txt", "Loans end\n1.5 is refused\nFees add up\n", ["Loans end", "1.5 is refused", "Fees add up"], ""),
        ("a.md", "- Loans end\n\n<table><tr><td>Fees add up</td></tr></table>\n", ["Loans end"], "HTML: Fees add up"),
    ],
)
def test_no_line_is_lost_without_a_word(name, text, titles, left_out):
    checklist = read(name, text)
    assert [item.text for item in checklist.items] == titles
    assert [left_out in part for part in checklist.left_out] == [True] * bool(left_out)
