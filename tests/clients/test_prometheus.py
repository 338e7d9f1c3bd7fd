"""/metrics, read by Prometheus's own parser."""

from prometheus_client.parser import text_string_to_metric_families


def test_every_family_has_a_type_and_histograms_accumulate(server):
    server.text("ROMEO:")
    families = list(text_string_to_metric_families(server.get("/metrics").body.decode()))
    assert {family.type for family in families} == {"counter", "gauge", "histogram"}
    for family in families:
        assert family.name.startswith("tritium_") and family.documentation and family.samples
        if family.type == "histogram":
            *buckets, _, count = (sample.value for sample in family.samples)
            assert buckets == sorted(buckets) and buckets[-1] == count > 0
