import httpx

from tests.support.commands import explorer, explorer_json
from tests.support.kinto import PASSWORDS, config_text, serving_kinto


def test_a_real_server_is_reached_in_depth_and_left_as_it_was(folder):
    with serving_kinto(folder) as url, httpx.Client(base_url=url, auth=("first", PASSWORDS["first"])) as owner:
        (folder / "explorer.toml").write_text(config_text(url))
        owner.put("/buckets/old").raise_for_status()
        owner.put("/buckets/old/collections/notes", json={"data": {"kept": True}}).raise_for_status()
        before = [owner.get(path).json() for path in ("/buckets", "/buckets/old/collections")]

        result = explorer("--model", "none", "--max-requests", 600)

        assert [owner.get(path).json() for path in ("/buckets", "/buckets/old/collections")] == before
    assert "Left on the server" not in result.stdout
    coverage = explorer_json("coverage")
    reached = {row["operation"] for row in coverage["operations"] if row["reached"]}
    assert "PATCH /buckets/{bucket_id}/collections/{collection_id}/records/{id}" in reached
    assert "DELETE /buckets" not in reached
    assert coverage["reached"] >= 0.85 * coverage["total"]
