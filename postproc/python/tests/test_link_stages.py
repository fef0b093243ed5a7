"""From time tags to key, on links that numpy makes with known clocks and error rates."""

import numpy as np
import pytest

from archistar.postproc import (
    Intensities,
    Recording,
    bbm92_secrecy,
    coincidences,
    decoy_secrecy,
    distill,
    distill_decoy,
    sift,
    sync,
)

OFFSET_PS, DRIFT_PPM = 123_456_789_012, -17.5
BOB_DELAYS_PS = np.array([900, -300, 0, -600])
PAIRS, SPAN_PS = 300_000, 4 * 10**12
INTENSITIES = Intensities(mean_photons=(0.5, 0.15, 0.0), probabilities=(0.6, 0.3, 0.1))


def measure(states, qber_by_basis, rng):
    """The states that a receiver finds, if it picks its bases at random."""
    bases = rng.integers(2, size=len(states))
    flip_rate = np.where(bases == states // 2, np.take(qber_by_basis, bases), 0.5)
    return 2 * bases + (states % 2 ^ (rng.random(len(states)) < flip_rate))


def entangled_link(qber_by_basis, seed=1):
    rng = np.random.default_rng(seed)
    births, states = rng.integers(SPAN_PS, size=PAIRS), rng.integers(4, size=PAIRS)

    def detect(states, delays_ps):
        times = np.append(births + rng.normal(0, 150, PAIRS), rng.integers(SPAN_PS, size=PAIRS))
        states = np.append(states, rng.integers(4, size=PAIRS))
        times += delays_ps[states]
        order = np.argsort(times)
        return times[order].astype(np.int64), states[order] + 1

    alice = detect(states, np.zeros(4))
    times, channels = detect(measure(states, qber_by_basis, rng), BOB_DELAYS_PS)
    drift_ps = (DRIFT_PPM * 1e-6 * (times - alice[0][0])).astype(np.int64)
    return alice, (times + OFFSET_PS + drift_ps, channels)


@pytest.fixture(scope="module")
def link():
    return entangled_link([0.01, 0.03])


def save(path, times, channels):
    rows = "".join(f"{time},{channel}\n" for time, channel in zip(times, channels, strict=True))
    path.write_text("time_ps,channel\n" + rows)
    return path


def test_sync_finds_the_clocks_and_the_delays(link):
    clocks = sync(*link)
    assert clocks.offset_ps == pytest.approx(OFFSET_PS, abs=100)
    assert clocks.drift_ppm == pytest.approx(DRIFT_PPM, abs=1e-3)
    assert clocks.bob_delays_ps == pytest.approx(BOB_DELAYS_PS, abs=30)
    assert clocks.alice_delays_ps == pytest.approx([0] * 4, abs=30)
    assert clocks.coincidences == pytest.approx(PAIRS, rel=0.05)
    assert np.diag(clocks.correlations) == pytest.approx([PAIRS / 8] * 4, rel=0.1)


@pytest.mark.parametrize("stage", [sync, lambda *ends: list(coincidences(*ends)), distill])
@pytest.mark.parametrize("events", [0, 200_000])
def test_unrelated_recordings_do_not_lock(link, stage, events):
    times = np.sort(np.random.default_rng(2).integers(SPAN_PS // 2, size=events))
    alice = tuple(column[:events] for column in link[0])
    with pytest.raises(ValueError, match="no lock"):
        stage(alice, (times, np.ones(events, int)))


def test_coincidences_show_the_jitter_and_each_basis_its_error_rate(link):
    blocks = [block for block in coincidences(*link) if block.locked]
    assert len(blocks) == 16
    histogram, edges = sum(block.histogram for block in blocks), blocks[0].bin_edges_ps
    centres = (edges[:-1] + edges[1:]) / 2
    near = abs(centres) < 1000
    assert np.average(centres[near], weights=histogram[near]) == pytest.approx(0, abs=30)
    spread = np.sqrt(np.average(centres[near] ** 2, weights=histogram[near]))
    assert spread == pytest.approx(150 * np.sqrt(2), rel=0.15)

    sifted = sift(*(np.concatenate([getattr(b, end) for b in blocks]) for end in ("alice", "bob")))
    assert len(sifted.bases) == pytest.approx(PAIRS / 2, rel=0.05)
    assert [tally.qber for tally in sifted.by_basis] == pytest.approx([0.01, 0.03], abs=0.002)


def test_sifting_keeps_the_single_clicks_in_equal_bases():
    sifted = sift([1, 2, 3, 4, 1, 0, 4, 2], [1, 1, 3, 2, 0, 0, 4, 2])
    assert sifted.bases.tolist() == [0, 0, 1, 1, 0]
    assert sifted.alice.tolist() == [0, 1, 0, 1, 1]
    assert sifted.bob.tolist() == [0, 0, 0, 1, 1]
    assert [(tally.bits, tally.errors) for tally in sifted.by_basis] == [(3, 1), (2, 0)]
    with pytest.raises(ValueError, match="alice has 2 channels, bob 1"):
        sift([1, 2], [1])


def test_files_distil_to_equal_keys_that_the_ledger_explains(link, tmp_path):
    alice, bob = save(tmp_path / "a.csv", *link[0]), save(tmp_path / "b.csv", *link[1])
    result = distill(alice, Recording(bob), epsilon=1e-9, bound="lim")
    (ledger,) = result.ledgers
    assert result.alice_key == result.bob_key
    assert 8 * len(result.alice_key) == ledger.secret_bits > 40_000
    assert ledger.qber == pytest.approx(0.02, abs=0.002)
    spent = ledger.leaked_bits + ledger.conceded_bits + ledger.discarded_bits
    assert ledger.sifted_bits == spent + ledger.secret_bits
    sample_qber = sum(tally.errors for tally in ledger.sample) / ledger.sample_bits
    # The protocol shares epsilon among the four ways to invert the bases, and reweighs the bases,
    # which can move the estimate up by one step of its grid.
    assert ledger.secrecy in [
        bbm92_secrecy(ledger.sifted_bits, sample_qber + step, epsilon=1e-9 / 4, bound="lim")
        for step in (0, 0.001)
    ]
    assert f"{ledger.secret_bits}  secret" in str(ledger)
    assert "key" not in repr(result)


def test_one_tagger_serves_both_ends_only_on_different_channels(link, tmp_path):
    (alice_times, alice_channels), (bob_times, bob_channels) = link
    times = np.append(alice_times, bob_times)
    order = np.argsort(times)[:PAIRS]
    both = save(
        tmp_path / "x.csv", times[order], np.append(alice_channels, bob_channels + 4)[order]
    )
    alice, bob = Recording(both, channels=[1, 2, 3, 4]), Recording(both, channels=[5, 6, 7, 8])
    assert sync(alice, bob).offset_ps == pytest.approx(OFFSET_PS, abs=100)
    hers = save(tmp_path / "a.csv", *alice.read())
    same = [(hers, str(hers)), (hers, alice), (alice, Recording(both, channels=[2, 1, 7, 8]))]
    for stage in (sync, lambda *ends: list(coincidences(*ends)), distill):
        for ends in [*same, (link[0], link[0]), (alice, alice.read())]:
            with pytest.raises(ValueError, match="have the same clicks"):
                stage(*ends)


def test_a_file_that_is_bad_past_the_others_end_gives_no_key(link, tmp_path):
    bob = save(tmp_path / "b.csv", *link[1])
    with bob.open("a") as file:
        file.write("soon,1\n")
    with pytest.raises(ValueError, match=f"b.csv:{2 * PAIRS + 2}"):
        distill(tuple(column[:PAIRS] for column in link[0]), bob)


def test_distillation_uses_the_callers_decoder_and_block_size(link):
    jobs = []
    result = distill(*link, block_bits=40_000, decoder=lambda job: jobs.append(job) or job.decode())
    assert len(jobs) >= len(result.ledgers) == 3
    assert result.alice_key == result.bob_key != b""
    with pytest.raises(ZeroDivisionError):
        distill(*link, decoder=lambda job: 1 / 0)


def test_an_intercepted_link_gives_a_reason_and_no_key():
    result = distill(*entangled_link([0.25, 0.25]))
    assert result.alice_key == result.bob_key == b""
    assert [ledger.abort for ledger in result.ledgers] == ["qber_too_high"]
    assert "eavesdropper may be on the link" in str(result.ledgers[0])


def test_swapped_channels_are_named(link):
    times, channels = link[1]
    with pytest.raises(ValueError, match="channels are swapped"):
        distill(link[0], (times, np.take([0, 1, 3, 2, 4], channels)))


def test_swapped_channels_are_named_by_the_taggers_numbers(link, tmp_path):
    times, channels = link[1]
    rows = np.column_stack([times, np.take([0, 5, 7, 6, 8], channels)])
    np.savetxt(tmp_path / "bob.csv", rows, fmt="%d", header="time_ps channel")
    with pytest.raises(ValueError, match=r"\[5, 7, 6, 8\] at Bob"):
        distill(link[0], Recording(tmp_path / "bob.csv", channels=(5, 6, 7, 8)))


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"block_bits": 5}, "block size"),
        ({"block_bits": 2**40}, "block_bits is"),
        ({"epsilon": 1}, "epsilon"),
        ({"bound": "x"}, "lim"),
    ],
)
def test_bad_settings_are_named(link, setting, message):
    with pytest.raises(ValueError, match=message):
        distill(*link, **setting)


def test_decoy_states_distil_within_their_bound():
    rng = np.random.default_rng(3)
    count, period_ps, first_ps = 8_000_000, np.int64(10_000), np.int64(-777_000)
    levels = rng.choice(3, count, p=INTENSITIES.probabilities)
    states = rng.integers(4, size=count)
    detected = np.flatnonzero(rng.poisson(0.5 * np.take(INTENSITIES.mean_photons, levels)))
    found = measure(states[detected], [0.01, 0.01], rng)
    result = distill_decoy(
        states + 4 * levels,
        (first_ps + detected * period_ps, found + 1),
        Intensities(*np.array([INTENSITIES.mean_photons, INTENSITIES.probabilities])),
        period_ps=period_ps,
        first_pulse_ps=first_ps,
    )
    (ledger,) = result.ledgers
    assert result.alice_key == result.bob_key != b""

    sent, levels = states[detected], levels[detected]
    key, test = ((sent // 2 == basis) & (found // 2 == basis) for basis in (0, 1))
    counts = (
        np.bincount(levels[which], minlength=3) for which in (key, test, test & (sent != found))
    )
    assert ledger.secrecy == decoy_secrecy(INTENSITIES, *counts)
