"""The emulator against the closed forms of its model."""

import json
import subprocess

import numpy as np
import pytest

from archistar import postproc, programs
from archistar.emulator import PRESETS, Emulator, Optics

NO_DELAYS = {"alice_delays_ps": (0, 0, 0, 0), "bob_delays_ps": (0, 0, 0, 0)}


def coincidences(optics, seconds=1.0, window_ps=1000):
    """Time differences, and both ends' detectors, found with the true clocks."""
    alice, bob = Emulator(optics, seed=1).record(seconds)
    start_ps = 1e9 + max(-optics.clock_offset_s, 0) * 1e12
    true_ps = (bob.times - start_ps - optics.clock_offset_s * 1e12) / (
        1 + optics.clock_drift_ppm * 1e-6
    )
    nearest = np.searchsorted(alice.times - start_ps, true_ps - window_ps).clip(
        0, len(alice.times) - 1
    )
    differences = true_ps - (alice.times[nearest] - start_ps)
    paired = np.abs(differences) < window_ps
    return differences[paired], alice.channels[nearest[paired]] - 1, bob.channels[paired] - 1


def test_rates_follow_loss_efficiency_and_dark_counts():
    optics = Optics(loss_db=10, efficiency=0.5, dark_rate_hz=1000, dead_time_ns=0)
    alice, bob = Emulator(optics, seed=1).record(4)
    assert len(alice.times) / 4 == pytest.approx(100_000 + 4000, rel=0.01)
    assert len(bob.times) / 4 == pytest.approx(10_000 + 4000, rel=0.02)
    assert len(coincidences(optics, 4)[0]) / 4 == pytest.approx(5000, rel=0.03)
    gaps = np.diff(alice.times)
    assert gaps.min() >= 0 and gaps.std() == pytest.approx(gaps.mean(), rel=0.01)


@pytest.mark.parametrize(
    ("visibility", "intercepted", "qber"),
    [(1, 0, 0), (0.9, 0, 0.05), (1, 1, 0.25), (0.9, 0.4, 0.14)],
)
def test_errors_follow_visibility_and_interception(visibility, intercepted, qber):
    _, alice, bob = coincidences(Optics(visibility=visibility, intercepted=intercepted))
    same_basis, errors = (alice ^ bob) < 2, (alice ^ bob) & 1
    assert same_basis.mean() == pytest.approx(0.5, abs=0.01)
    assert errors[same_basis].mean() == pytest.approx(qber, abs=0.006)
    assert errors[~same_basis].mean() == pytest.approx(0.5, abs=0.01)
    assert np.bincount(bob) / len(bob) == pytest.approx(0.25, abs=0.01)


def test_times_show_the_clocks_the_jitter_and_the_delays():
    clocks = {"clock_offset_s": -0.4, "clock_drift_ppm": 80, "jitter_ps": 50}
    optics = Optics(**clocks, **NO_DELAYS | {"bob_delays_ps": (0, 300, -200, 0)})
    differences, _, bob = coincidences(optics)
    for detector, delay_ps in enumerate(optics.bob_delays_ps):
        assert np.median(differences[bob == detector]) == pytest.approx(delay_ps, abs=5)
        assert differences[bob == detector].std() == pytest.approx(50 * 2**0.5, rel=0.05)


def test_dead_time_is_exact_also_across_stretches():
    bright = {"pair_rate_hz": 5e6}
    free, _ = Emulator(Optics(**bright, dead_time_ns=0), seed=2).record(0.03)
    blind, _ = Emulator(Optics(**bright, dead_time_ns=2000), seed=2).record(0.03)
    for channel in range(1, 5):
        kept = []
        for time in free.times[free.channels == channel].tolist():
            if not kept or time - kept[-1] >= 2_000_000:
                kept.append(time)
        assert blind.times[blind.channels == channel].tolist() == kept


def test_a_seed_repeats_the_tags_and_no_seed_never_does():
    def times(seed):
        return Emulator(seed=seed).record(0.01)[1].times.tolist()

    assert times(7) == times(7) != times(8)
    assert times(None) != times(None)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"loss": 3}, "unknown emulation setting 'loss'"),
        ({"fiber_km": 3}, "do you mean fibre_km"),
        ({"colour": 3}, "choose from pair_rate_hz"),
        ({"loss_db": "3 dB"}, "loss_db is '3 dB'"),
        ({"visibility": 97}, "from 0 to 1"),
        ({"jitter_ps": float("nan")}, "jitter_ps is nan"),
        ({"bob_delays_ps": [1, 2]}, "four delays"),
        ({"loss_db": True}, "loss_db is True"),
        ({"cut": "no"}, "true or false"),
        ({"period_ps": 1e4}, "an integer"),
        ({"probabilities": [0.5, 0.3, 0.1]}, "add up to 0.9"),
        ({"preset": "moon"}, "choose from metro"),
        ({"preset": ["lab"]}, "choose from metro"),
    ],
)
def test_wrong_settings_are_named(table, message):
    with pytest.raises(ValueError, match=message):
        Optics.from_table(table)


def test_twenty_seconds_at_9_db_give_key(tmp_path):
    options = ["--out", tmp_path, "--seconds", "20", "--loss-db", "9", "--seed", "1"]
    subprocess.run([programs.find("archistar"), "emulate", *options], check=True)
    recordings = tmp_path / "alice.csv", tmp_path / "bob.csv"
    programs.run("archistar-qkd", "distill", *recordings, "--out", tmp_path)
    key = (tmp_path / "alice.key").read_bytes()
    assert len(key) > 5000 and key == (tmp_path / "bob.key").read_bytes()


def emulate(folder, *options):
    command = [programs.find("archistar"), "emulate", "--out", folder, "--seed", "1", *options]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_the_command_names_the_command_that_distils_decoy_states(tmp_path):
    options = ["--protocol", "decoy", "--seconds", "4", "--loss-db", "9", "--json"]
    done = emulate(tmp_path, *options, "--set", "mean_photons=[0.5, 0.2, 0]")
    ledger = json.loads(programs.run(*json.loads(done.stdout)["distill"], "--json"))
    # The visibility causes 1.5%, and double clicks, which get a random bit, a little more.
    assert 0.015 < ledger["qber"] < 0.025 and ledger["secret_bits"] > 20_000
    assert (tmp_path / "pulses.bin").stat().st_size == 40_000_000
    assert (tmp_path / "alice.key").read_bytes() == (tmp_path / "bob.key").read_bytes()


def test_the_command_refuses_a_wrong_setting(tmp_path):
    done = emulate(tmp_path / "out", "--seconds", "1", "--set", "fibre_km=40km")
    assert done.returncode != 0 and "write one like fibre_km=40" in done.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
@pytest.mark.parametrize("preset", PRESETS)
def test_each_preset_gives_key(preset):
    tags = Emulator(Optics.from_table({"preset": preset}), seed=1).record(3)
    result = postproc.distill(*tags)
    assert result.alice_key == result.bob_key != b""


def test_interception_stops_the_key_but_blinding_goes_unnoticed():
    def ledger(**attack):
        return postproc.distill(*Emulator(Optics(**attack), seed=1).record(2)).ledgers[0]

    assert ledger(intercepted=0.5).abort == "qber_too_high"
    blinded = ledger(intercepted=1, blinded=True)
    assert blinded.secret_bits > 0 and blinded.qber == pytest.approx(0.015, abs=0.002)
