"""The fields of version 1 of results.json. Later releases may only add to them."""

NUMBER, NOTHING = int | float, type(None)


def named(names, kind):
    return dict.fromkeys(names.split(), kind)


def numbers(names):
    return named(names, NUMBER)


def measured(names):
    """These are null while there is nothing to measure."""
    return named(names, NUMBER | NOTHING)


READINGS = {
    "link": named("up locked alarm", bool)
    | numbers("key_rate_bps reserve_bits distilled_bits blocks aborts pad_bits rekeying_bits")
    | numbers("link_seconds stock_bits")
    | measured("qber_percent"),
    "wire": numbers("packets bytes esp_bytes lost_packets dropped_packets"),
    "tunnel": {"open": bool, "rotations": int},
    "store": numbers("files bytes forged_files repaired_files"),
    "offload": numbers("frames lies failures") | measured("local_percent") | {"benched": bool},
    "transfer": numbers("succeeded failed pending corrupted") | {"error": str},
    "ping": numbers("loss_percent"),
    "attack": named("detected keys_agree attacker_has_key", bool)
    | numbers("secret_bits accepted_forgeries")
    | measured("max_hamming_distance"),
    "ns3": numbers("late_percent max_lag_ms"),
}
# These are left out if too little got through.
TIMINGS = {
    "transfer": numbers("rate_mbps min_latency_ms median_latency_ms max_latency_ms"),
    "ping": numbers("min_delay_ms median_delay_ms jitter_ms"),
}
COMMON = {"version": int, "title": str, "description": str, "passed": bool}
OUTCOME = {"passed": bool, "warnings": list, "parameters": dict, "summary": dict}
RUN = (
    OUTCOME
    | named("expectations events requests samples", list)
    | numbers("warm_up_s duration_s")
    | {"network": str | NOTHING, "forgeries": dict}
)
RECORDS = {
    "runs.*": OUTCOME | {"folder": str, "failed": list},
    "expectations.*": named("claim condition verdict", str) | {"time_s": NUMBER, "seen": dict},
    "events.*": {"time_s": NUMBER, "do": str, "text": str},
    "requests.*": named("step operation site bucket error message", str)
    | numbers("size_bytes start_s latency_ms"),
    "forgeries.*.*": numbers("bits hamming_distance trials") | {"message": str, "accepted": bool},
    "samples.*": named("link store offload", dict) | {"time_s": NUMBER},
    "topology": named("buckets sites wires", dict) | {"threshold": int, "routes": list},
    "topology.wires.*": numbers("rate_mbps delay_ms jitter_ms loss_percent queue_packets"),
    "topology.routes.*": {"path": list, "used": bool},
}


def assert_fields(record, fields):
    for name, kind in fields.items():
        assert name in record and isinstance(record[name], kind), (name, record.get(name))


def members(value):
    return list(value.values()) if isinstance(value, dict) else value


def below(document, path):
    """Each value at `path`, in which `*` stands for every member."""
    found = [document]
    for key in path.split("."):
        if key == "*":
            found = [inner for one in found for inner in members(one)]
        else:
            found = [one[key] for one in found if key in one]
    return found


def checked(results):
    """The results of a run or a sweep, once they are seen to have all that is promised."""
    assert results["version"] == 1
    assert_fields(results, COMMON | ({"runs": list} if "runs" in results else RUN))
    if results.get("network"):
        assert_fields(results, {"topology": dict})
        assert_fields(results["summary"], named("link store offload transfer ping attack", dict))
    for path, fields in RECORDS.items():
        for record in below(results, path):
            assert_fields(record, fields)
    for kind, fields in READINGS.items():
        for where in ("summary", "samples.*", "runs.*.summary"):
            # A subject whose programs are down has an empty reading.
            for reading in filter(None, below(results, f"{where}.{kind}.*")):
                assert_fields(reading, fields)
                if reading.get("succeeded") or reading.get("loss_percent", 100) < 50:
                    assert_fields(reading, TIMINGS[kind])
    return results
