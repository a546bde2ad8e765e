import base64
import hashlib
import json
import re
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from explorer.core.text import printable
from explorer.demo.bugs import CORE
from explorer.demo.kit import TOKENS
from explorer.records.model import Ending
from explorer.report.quoting import prose
from tests.support.commands import explorer, explorer_json

FORMATS = ["html", "markdown", "junit", "json"]
DOCS = [Path(__file__).parents[2] / "docs" / name for name in ("reports.md", "commands.md")]


def report(format_name):
    result = explorer("report", "--format", format_name)
    assert result.exit_code == 0, result.output
    return result.stdout


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def values(self, attribute):
        return {attributes[attribute] for _, attributes in self.tags if attribute in attributes}

    @property
    def skeleton(self):
        return [tag for tag in self.tags if tag[0] not in ("code", "meta")]


def markdown_tokens(source):
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(source)
    return [token for block in blocks for token in block.children or [block]]


def outcomes(suite):
    root = ElementTree.fromstring(report("junit"))
    tests = root.findall(f"testsuite[@name='{suite}']/testcase")
    return [test[0].tag if len(test) else "passed" for test in tests]


def keys_in(value):
    if isinstance(value, list):
        return {key for item in value for key in keys_in(item)}
    if not isinstance(value, dict):
        return set()
    open_ended = ("request_headers", "response_headers", "checks")
    return {*value, *keys_in([item for key, item in value.items() if key not in open_ended])}


def test_the_page_holds_the_evidence_and_needs_nothing_else(audited):
    source = report("html")
    page = Page(source)
    assert [tag for tag, _ in page.tags].count("article") == len(CORE) - 1
    for expected in (f"{len(CORE) - 1} findings", "Reason: intended", "curl -i", "def test_", "Not reached: "):
        assert expected in page.text
    assert {link.removeprefix("#") for link in page.values("href")} <= page.values("id")
    assert not page.values("src") | page.values("style")

    style = re.search("<style>(.*)</style>", source, re.DOTALL)[1]
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    assert f"default-src 'none'; style-src 'sha256-{digest}'" in " ".join(page.values("content"))


def test_a_rejected_finding_and_its_item_are_not_failures(audited):
    assert outcomes("findings") == ["failure", "skipped", *["failure"] * (len(CORE) - 2)]
    assert outcomes("checklist")[:2] == ["failure", "skipped"]
    assert "passed" in outcomes("checklist")
    root = ElementTree.fromstring(report("junit"))
    for element in (root, *root):
        for total, tag in {"tests": "testcase", "failures": "failure", "skipped": "skipped"}.items():
            assert int(element.get(total)) == len(element.findall(f".//{tag}"))

    markdown = report("markdown")
    assert "## F-1: " in markdown
    assert "## F-2: " not in markdown
    assert "(rejected: intended)" in markdown
    assert "**rejected** 2." in markdown


def test_json_agrees_with_the_other_commands(audited):
    document = json.loads(report("json"))
    assert (document["summary"]["standing"], document["summary"]["rejected"]) == (len(CORE) - 1, 1)
    assert document["coverage"] == explorer_json("coverage")
    for whole, summary in zip(document["findings"], explorer_json("findings"), strict=True):
        assert summary.items() <= whole.items()
    function = document["findings"][0]["test"].partition("@api_test")[2]
    assert "def test_" in function and function in next(Path("tests/regression").glob("test_*.py")).read_text()
    assert not [token for token in TOKENS.values() for name in FORMATS if token in report(name)]


def test_every_json_key_is_documented(store_session):
    store_session()
    documented = {word for page in DOCS for word in re.findall(r"\w+", page.read_text().partition("## JSON")[2])}
    assert keys_in(json.loads(report("json"))) - documented == set()


@pytest.mark.parametrize(
    ("ending", "outcome"),
    [(Ending.COMPLETE, "passed"), (Ending.STOPPED, "skipped"), (Ending.FAULT, "error"), (Ending.UNFINISHED, "error")],
)
def test_an_audit_that_did_not_end_does_not_look_clean(store_session, ending, outcome):
    store_session(ending=ending)
    assert outcomes("audit") == [outcome]
    assert ('class="banner"' in report("html")) is (ending is not Ending.COMPLETE)


def test_awkward_text_adds_nothing_to_the_page(store_session, awkward):
    store_session()
    plain = Page(report("html"))
    store_session(awkward)
    page = Page(report("html").replace("F-3", "F-1").replace("F-4", "F-2"))
    assert page.skeleton == plain.skeleton
    assert printable(awkward) in page.text


def test_awkward_text_adds_nothing_to_the_markdown(store_session, awkward):
    def skeleton(tokens):
        return [token.type for token in tokens if token.type not in ("text", "code_inline")]

    store_session()
    plain = markdown_tokens(report("markdown"))
    store_session(awkward)
    tokens = markdown_tokens(report("markdown"))
    assert skeleton(tokens) == skeleton(plain)
    outside_code = " ".join(token.content for token in tokens if token.type == "text")
    assert not re.search(r"[@#$<\[`]|GH-|\.example|:tada:|deadbeef", outside_code)


def test_awkward_text_leaves_every_format_readable(store_session, awkward):
    store_session(awkward)
    assert outcomes("findings") == ["failure", "skipped"]
    assert json.loads(report("json"))["findings"][0]["title"] == awkward
    for name in FORMATS:
        assert printable(text := report(name)) == text


def test_ordinary_words_stay_prose():
    assert prose("Zoë's e-mail (`email`) isn't checked, see /members") == (
        "Zoë's e-mail (`email`) isn't checked, see `/members`"
    )


def test_the_bracket_that_closes_a_title_stays_outside_its_code():
    assert prose("Crash (GET /books/{id})") == "Crash (GET `/books/{id}`)"
    assert prose("It reads /Books(7)") == "It reads `/Books(7)`"
