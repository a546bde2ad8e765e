"""`explorer map`, and the ways in which a person can help it."""

from pathlib import Path

import pytest
import yaml

from tests.support.apis.styled import CONFIG, Picky, Racks, Style
from tests.support.commands import explorer, explorer_json
from tests.support.exported import run_exported

OVERLAY = Path("explorer-map.yaml")


def configure(api, settings="", tables=""):
    Path("explorer.toml").write_text(f'url = "{api.url}"\nmodel = "none"\n{settings}\n{CONFIG}{tables}')


@pytest.fixture
def racks():
    with Racks(Style("data")) as api:
        configure(api)
        yield api


@pytest.fixture
def picky():
    with Picky(Style()) as api:
        configure(api)
        yield api


def test_the_map_gives_each_fact_with_its_source(racks):
    document = explorer_json("map")
    rack, crate = document["resources"]["rack"], document["operations"]["POST /crates"]
    assert (rack["record"], rack["key"], rack["source"]) == ("$.data", "$.data.id", "trial")
    assert crate["body"]["rack"] == "${rack['data']['id']}"
    assert (document["questions"], racks.left) == ([], [])


def test_the_printed_map_works_as_an_overlay(racks):
    OVERLAY.write_text(explorer("map").stdout)
    result = explorer("map")
    assert "Warning" not in result.stderr
    assert {entry["source"] for entry in yaml.safe_load(result.stdout)["operations"].values()} == {"person"}


def test_a_later_audit_learns_again_only_what_changed(racks):
    explorer("map")
    first = len(racks.sent("POST"))
    racks.paths["/crates/{id}/seal"]["post"]["summary"] = "Close it for good"
    racks.requests.clear()

    assert "12 of 12" in explorer("map").stderr
    assert len(racks.sent("POST")) < first
    assert [request for request in racks.requests if request.json and request.json.get("zone", "n1") != "n1"] == []


def test_unreached_operations_are_grouped_under_their_root_with_lines_to_paste(picky):
    result = explorer("audit", "--min-reached", "80")
    assert "POST /racks blocks 7 operations: it answered 400" in result.stdout
    assert '[values."POST /racks"]' in result.stdout
    assert "--min-reached asks for 80%" in result.stdout
    assert "POST /racks blocks 7 operations" in explorer("report", "--format", "html").stdout
    assert (result.exit_code, explorer("audit").exit_code) == (3, 0)


def test_a_fixed_value_gets_past_a_refusal(picky):
    configure(picky, tables='[values."POST /racks"]\ntitle = "sesame"')
    assert "POST /racks" in explorer_json("map")["operations"]


def test_a_recipe_gets_past_it_although_other_entries_are_wrong(picky):
    OVERLAY.write_text(
        "operations:\n"
        "  POST /racks:\n"
        "    body: {title: 'sesame ${unique()}', zone: n1}\n"
        "  POST /rack:\n"
        "    as: ida\n"
        "  GET /zones:\n"
        "    dose: list\n"
        "  GET /racks:\n"
        "    request: GET /crates\n"
    )
    result = explorer("map")
    assert "12 of 12" in result.stderr
    assert "line 4 (operations > POST /rack): the API has no such operation" in result.stderr
    assert "line 7 (operations > GET /zones)" in result.stderr
    assert "line 8 (operations > GET /racks): the request did not work" in result.stderr


def test_an_overlay_that_is_no_yaml_is_bad_input(racks):
    OVERLAY.write_text("operations: [")
    result = explorer("map")
    assert (result.exit_code, racks.requests) == (2, [])
    assert "explorer-map.yaml" in result.stderr


def test_a_refusal_sent_with_200_is_one_in_the_exported_test_too():
    with Racks(Style("always 200"), unlimited="weight") as faulty, Racks(Style("always 200")) as fixed:
        configure(faulty)
        explorer("audit", *(f"--include={each}" for each in ("POST /*s", "GET /zones", "GET /*/{id}", "DELETE /*")))
        [finding] = explorer_json("findings")
        assert "`weight`" in finding["title"]
        explorer("confirm", "--all")
        for api, outcome in ((faulty, "failed"), (fixed, "passed")):
            results = run_exported(
                Path("tests").resolve(), EXPLORER_BASE_URL=api.url, EXPLORER_IDA_TOKEN="ida-test-key"
            )
            assert list(results.outcomes.values()) == [outcome], results.output
