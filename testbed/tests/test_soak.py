"""The soak's oracle and judge must be able to fail. `make soak` runs the soak itself."""

import contextlib
import itertools

import pytest
from botocore.exceptions import EndpointConnectionError
from soak.faults import Fault
from soak.judge import MIB, Judge, calm_failures
from soak.oracle import Content, Oracle, Refused, Violation
from soak.workers import Outcome

OLD, NEW, LAST = (Content(seed, 100) for seed in range(3))


def history(*writes):
    """Writes at gateway `a`, each with its error. The nth takes from second 2n to 2n + 1."""
    oracle = Oracle(itertools.count().__next__)
    for content, error in writes:
        with (
            contextlib.suppress(OSError, EndpointConnectionError),
            oracle.writing("scan", content, "a"),
        ):
            if error:
                raise error
    return oracle


def allowed(oracle, gateway="a", start_s=1000):
    contents = set()
    for content in (None, OLD, NEW, LAST):
        with contextlib.suppress(Violation):
            oracle.check_bytes("scan", gateway, start_s, content and content.bytes())
            contents.add(content)
    return contents


@pytest.mark.parametrize(
    ("writes", "contents"),
    [
        ([(OLD, None), (NEW, None)], {NEW}),
        ([(OLD, None), (None, None)], {None}),
        ([(OLD, None), (NEW, Refused())], {OLD, NEW}),
        ([(OLD, None), (None, EndpointConnectionError(endpoint_url=""))], {OLD}),
        ([(OLD, None), (NEW, Refused()), (LAST, None)], {LAST}),
        ([(OLD, None), (NEW, TimeoutError()), (LAST, None)], {NEW, LAST}),
    ],
)
def test_the_oracle_refuses_a_lost_write_and_a_lost_deletion(writes, contents):
    assert allowed(history(*writes)) == contents


def test_only_the_other_gateway_may_lag_and_only_for_a_second():
    oracle = history((OLD, None), (NEW, None))
    assert allowed(oracle, "b", 3.9) == {OLD, NEW}
    assert allowed(oracle, "b", 4.1) == allowed(oracle, "a", 3.1) == {NEW}


def test_the_oracle_refuses_a_wrong_range_and_a_wrong_listing():
    oracle = history((OLD, None))
    oracle.check_bytes("scan", "a", 9, OLD.bytes()[10:20], slice(10, 20))
    with pytest.raises(Violation):
        oracle.check_bytes("scan", "a", 9, OLD.bytes()[11:21], slice(10, 20))
    with pytest.raises(Violation):
        oracle.check_size("scan", "a", 9, None)


@pytest.mark.parametrize(
    ("measure", "usual", "leak_per_s"),
    [("memory", 50 * MIB, 20_000), ("descriptors", 60, 0.05), ("shares", 20 * MIB, 20_000)],
)
def test_the_judge_tells_a_leak_from_a_warm_up_and_from_peaks(measure, usual, leak_per_s):
    def is_level(value):
        series = [(time_s, value(time_s)) for time_s in range(1200)]
        return Judge(0, 1200).level(measure, "dc-1.store", series).holds

    assert is_level(lambda time_s: usual * min(time_s / 300, 1) * (1 + (time_s > 1100)))
    assert not is_level(lambda time_s: usual + leak_per_s * time_s)


def test_a_network_that_wedges_falls_short():
    def shortfalls(wedged_s):
        puts = [Outcome("put", time_s, time_s, time_s < wedged_s) for time_s in range(1200)]
        return list(Judge(0, 1200).shortfalls(puts, {"put": 1200}))

    assert not shortfalls(1200) and shortfalls(950)


def test_only_a_fault_excuses_a_failure():
    during, after = Outcome("get", 9, 11, False), Outcome("get", 21, 22, False)
    assert calm_failures([during, after], [Fault("kill node", 10, 20)]) == [after]
