import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from explorer.planning.checklists.markdown import parse_markdown
from explorer.planning.plan import Intent, Plan
from explorer.planning.ranking import evened, ranked

MARKUP = ["\n", "- ", "# ", "<!--", "-->", "```", "|", "---", "[x] ", "[probe] ", "\x1b[1m", "\u200b", "e\u0301", "\\"]
TEXTS = st.lists(st.sampled_from(MARKUP) | st.text(max_size=5), max_size=8).map("".join)


def intent(text, key="POST /books", risk="medium", **more):
    return Intent(text, (key,), risk, **more)


def texts(intents):
    return [each.text for each in intents]


@given(TEXTS)
@example("a\n- b <!-- c --> d")
def test_any_text_reads_back_as_one_item(text):
    intents = [Intent(text, (), "high"), intent(text, quote=text, source=text)]
    items = parse_markdown(Plan(text, intents, {"GET /books": ["responses", "lists"]}, [text]).markdown()).items

    assert [(item.text, item.notes) for item in items] == [
        *((each.line, each.notes) for each in intents),
        ("[probe] GET /books: responses, lists", []),
    ]


def test_a_repeat_is_merged_into_the_riskier_item():
    first = intent("A book with open loans cannot be deleted", risk="low", quote="Keep them", source="a.md")
    merged = ranked([intent("Other"), first, intent("Books with an open loan cannot be deleted.", risk="high")])

    assert [(each.risk, each.quote) for each in merged] == [("high", "Keep them"), ("medium", "")]


@pytest.mark.parametrize(
    "other",
    [
        "A paid order of 11 items gets free delivery to any address",
        "A paid order of 10 items never gets free delivery to any address",
        "A draft order of 10 items gets free delivery to any address",
    ],
)
def test_one_word_can_make_another_rule(other):
    assert len(ranked([intent("A paid order of 10 items gets free delivery to any address"), intent(other)])) == 2


def test_depth_is_evened_among_similar_operations():
    deep = [intent(f"high {n}", risk="high") for n in range(2)] + [intent(f"low {n}", risk="low") for n in range(5)]
    spare = [intent("fill", "POST /loans"), intent("too much", "POST /loans"), intent("no peer", "GET /loans")]
    keys = ["POST /books", "POST /members", "POST /loans", "GET /loans"]

    chosen = evened([*deep, intent("member", "POST /members")], spare, keys)

    assert texts(chosen) == ["high 0", "high 1", "member", "fill", "low 0"]
