"""Reach must come from trials, whatever an API calls things and however it wraps them."""

from dataclasses import replace

import pytest

from tests.support.apis import newsroom, studio, styled
from tests.support.apis.service import INTEGER, array, record, text
from tests.support.apis.styled import ENVELOPES, KEYS, Racks, Style
from tests.support.probing import config_for, probe


def learnt(api, config=styled.CONFIG):
    with api:
        return probe(config_for(api.url, config))[1]


@pytest.mark.parametrize(("envelope", "key"), list(zip([*ENVELOPES, "data"], KEYS, strict=True)))
def test_an_api_renamed_to_nonsense_is_reached_as_far(envelope, key):
    style = Style(envelope, key, has_bulk_action=True)
    nonsense = Racks(replace(style, is_nonsense=True))

    plain = learnt(Racks(style))

    assert list(plain.gaps) == ["POST /crates/tidy"]
    assert set(learnt(nonsense).recipes) == set(map(nonsense.line, plain.recipes))


@pytest.mark.parametrize("delay", [0, 0.05])
def test_a_record_that_may_arrive_late_is_waited_for(delay):
    api_map = learnt(Racks(Style(is_delayed=True), delay=delay))
    assert api_map.gaps == {}
    assert api_map.recipes["POST /racks"].settling


def test_resource_names_patch_documents_and_compulsory_etags():
    api_map = learnt(studio.build(), studio.CONFIG)
    show = "/stations/{station}/shows/{show}"
    assert api_map.gaps == {}
    assert api_map.recipes[f"PATCH {show}"].step.body == [{"op": "replace", "path": "/title", "value": "${unique()}"}]
    assert [use.use for use in api_map.recipes[f"DELETE {show}"].given][-2:] == ["show_retire", "read_show_version"]


def test_a_tenant_header_links_slashed_keys_revisions_and_approvals():
    api_map = learnt(newsroom.build(), newsroom.CONFIG)
    assert api_map.gaps == {}
    assert api_map.recipes["POST /proposals/{key}/approve"].actor == "max"
    assert api_map.recipes["POST /pages/{path}/copy"].step.body["target"] == "${list_edition[1]['code']}"


def test_the_id_of_a_line_is_not_taken_for_its_records_although_the_two_are_equal():
    api, bills = Racks(Style()), {}
    line = record("*", wording=text(30))
    bill = record(id=INTEGER, lines=array(line))

    def add_bill(request):
        number = len(bills) + 1
        return 201, bills.setdefault(str(number), {"id": number, "lines": [request.json["lines"][0] | {"id": number}]})

    api.add("POST /bills", None, record("*", lines=array(line)), bill, 201)
    api.add("GET /bills/{id}", lambda key, _: (200, bills[key]) if key in bills else (404, {}), returns=bill)
    api.routes["POST /bills"] = add_bill

    assert learnt(api).recipes["GET /bills/{id}"].step.request == "GET /bills/${bill['id']}"


def test_a_record_that_another_write_brings_about_is_preferred_to_an_existing_one():
    api, bills, paid = Racks(Style()), {"1": {"id": 1, "crate_id": 1}}, []
    bill = record(id=INTEGER, crate_id=INTEGER)

    def ship(key, _):
        bills[str(number)] = {"id": (number := len(bills) + 1), "crate_id": api.find("crates", key)["id"]}
        return 200, api.find("crates", key) | {"bill_id": number}

    api.add("POST /crates/{id}/ship", ship)
    api.add("GET /bills", lambda *_: (200, list(bills.values())), returns=array(bill))
    api.add("GET /bills/{id}", lambda key, _: (200, bills[key]) if key in bills else (404, {}), returns=bill)
    payment = record("*", note=text(30))
    api.add("POST /bills/{id}/payments", lambda key, data: (201, paid.append(key) or data), payment, payment, 201)

    assert learnt(api).gaps == {}
    assert "1" not in paid


def test_refusals_that_come_with_200_are_recognised_where_no_read_can_be_refused():
    narrowed = 'include = ["POST /racks", "GET /zones", "DELETE /racks/*"]\n'
    assert learnt(Racks(Style("always 200")), narrowed + styled.CONFIG).succeeds == "200 <= response['code'] < 300"
