"""The sparse Jacobian and its searches, against plain differences, LAPACK and known spectra."""

import numpy as np
import pytest
from scipy.sparse import block_diag, eye_array
from support import changed_grid, cli, public_grid

from tsabench_hub import TsabenchError, find_modes, load_grid
from tsabench_hub.dynamics.analysis import eigenvalues, modes
from tsabench_hub.dynamics.analysis.eigenvalues import growing_eigenvalues, least_damped_eigenvalues
from tsabench_hub.dynamics.analysis.equilibrium import without_common_turn
from tsabench_hub.dynamics.devices.bus_frequency import is_tracked_angle
from tsabench_hub.dynamics.engine import descriptor
from tsabench_hub.dynamics.engine.descriptor import Descriptor
from tsabench_hub.dynamics.engine.jacobian import Equations, fastest_rate_per_s, stored_case
from tsabench_hub.dynamics.engine.system import System, system_of


@pytest.fixture
def as_if_large(monkeypatch):
    def switch():
        monkeypatch.setattr(descriptor, "_MOST_STATES_SOLVED_WHOLE", 0)
        monkeypatch.setattr(modes, "MOST_STATES_LISTED_WHOLE", 0)

    return switch


def differences(system, equations, state):
    """Of the whole evaluation, with its network solve, one state at a time."""
    rates = system.rows([("rate", name) for name in equations.states])
    nudges = 1e-7 * np.eye(len(state))
    return (equations.read(state + nudges, rates) - equations.read(state - nudges, rates)).T / 2e-7


def with_spectrum(values, seed):
    """A sparse, non-normal system with those eigenvalues and their conjugates."""
    blocks = [[[v.real, v.imag], [-v.imag, v.real]] if v.imag else [[v.real]] for v in values]
    matrix, random = block_diag(blocks, "csr"), np.random.default_rng(seed)
    size = matrix.shape[0]
    mixing = eye_array(size, k=3).multiply(random.normal(size=size) * (np.arange(size) % 2))
    matrix = ((eye_array(size) + mixing) @ matrix @ (eye_array(size) - mixing)).tocoo()
    units = 10 ** random.uniform(-3, 3, size)
    scaled = matrix.data * units[matrix.row] / units[matrix.col]
    return Descriptor(scaled, matrix.row, matrix.col, size, size)


def crowd(seed, least_ratio=0.04):
    """Rotor modes, controls from slow to stiff, and states that stand still."""
    random = np.random.default_rng(seed)
    rotors = random.uniform(1, 18, 150) * (1j - random.uniform(least_ratio, 0.3, 150))
    return [*rotors, *-(10 ** random.uniform(-3, 3, 200)) + 0j, *np.zeros(20, complex)]


def assert_same(found, expected):
    assert np.sort_complex(found) == pytest.approx(np.sort_complex(expected), rel=1e-6, abs=1e-6)


@pytest.mark.parametrize(
    "make",
    [
        lambda: load_grid("smib"),
        lambda: load_grid("kundur", constant_power=1),
        lambda: load_grid("kundur", motors=0.3),
        lambda: public_grid("saudi225"),
    ],
    ids=["infinite bus", "loads", "motors", "shared buses"],
)
def test_the_sparse_jacobian_is_that_of_the_whole_evaluation(make):
    system = system_of(make())
    equations, _ = stored_case(system)
    state = equations.start + np.random.default_rng(0).normal(0, 1e-6, len(equations.start))
    expected = differences(system, equations, state)
    scale = 1 + np.abs(expected).max(axis=1, keepdims=True)
    assert np.abs((equations.linearise(state)[1].dense() - expected) / scale).max() < 1e-5


def test_a_remote_voltage_and_a_tripped_unit_are_in_the_jacobian():
    remote = "IEEEST 5 7 0 0 0 0 0 0 0.5 0.05 0 0 10 10 1 0.1 -0.1 0 0"
    system = System(load_grid("kundur", omit=["IEEEST"], stabiliser=remote))
    values = system.base_start.values[0].copy()
    values[system.row["2:1", "online"]] = 0
    equations = Equations(system, values, system.base_start.matrices[0])
    assert {unit for unit, _ in equations.states} == {"1:1", "3:1", "4:1"}
    state = equations.within_limits(equations.start)
    expected = differences(system, equations, state)
    assert equations.linearise(state)[1].dense() == pytest.approx(expected, rel=1e-5, abs=1e-4)


@pytest.mark.parametrize(
    "hidden",
    [[], [0.002], [0.0015 + 7j], [0.01 + 300j], [900.0], [8.0011, 0.002 + 3j], [0.0005 + 7j]],
    ids=str,
)
def test_no_growing_mode_hides_in_a_crowd(hidden):
    found = growing_eigenvalues(with_spectrum([*crowd(1), *np.array(hidden, complex)], 1))
    assert_same(found, [value for value in hidden if value.real > 0.001])


def test_a_growing_mode_is_found_among_hundreds_with_no_damping():
    values = [*1j * np.random.default_rng(0).uniform(2, 15, 200), 0.003 + 9j]
    assert_same(growing_eigenvalues(with_spectrum(values, 0)), [0.003 + 9j])


@pytest.mark.parametrize("seed", range(4))
def test_the_least_damped_modes_of_a_band_are_found(seed):
    values = np.array(
        [*crowd(seed), 40 + 5j, -0.001 + 0.62j, -0.001 + 6.29j][: None if seed else -3]
    )
    inside = values[(values.imag > 0.2 * np.pi) & (values.imag < 2 * np.pi)]
    expected = inside[np.argsort(-inside.real / np.abs(inside))]
    jacobian = with_spectrum(values, seed)
    for count in (1, 10):
        assert least_damped_eigenvalues(jacobian, (0.1, 1), count) == pytest.approx(
            expected[:count]
        )
    assert not len(least_damped_eigenvalues(jacobian, (3, 5)))


@pytest.mark.parametrize("spread", [0, 1e-9, 1e-6])
def test_the_mode_that_many_alike_units_share_is_found(spread):
    alike = -0.05 + 5j + spread * np.random.default_rng(0).normal(size=200).view(complex)
    (found,) = least_damped_eigenvalues(with_spectrum([*crowd(0), *alike], 0), (0.1, 1))
    assert np.abs(alike - found).min() < 1e-7
    assert found.real / abs(found) == pytest.approx(max(alike.real / np.abs(alike)), abs=1e-7)


@pytest.mark.parametrize(
    ("name", "gain", "grows"),
    [("ieee39", 1, False), ("ieee39", -3, True), ("ieee39", 60, True), ("activsg500", 30, True)],
)
def test_the_searches_agree_with_lapack(as_if_large, monkeypatch, name, gain, grows):
    system = system_of(load_grid(name) if name == "ieee39" else public_grid(name))
    start = system.start_at_rest(system.base_start.flows[0], gain)
    equations = Equations(system, start.values[0], start.matrices[0])
    jacobian = without_common_turn(system, equations, equations.linearise(equations.start)[1])
    values = np.linalg.eigvals(differences(system, equations, equations.start))
    as_if_large()
    growing = values[(values.real > 0.001) & (values.imag >= 0)]
    assert bool(len(growing)) == grows
    assert_same(growing_eigenvalues(jacobian), growing)
    monkeypatch.setattr(eigenvalues, "_CAYLEY_STEPS", (1,))  # The slow way takes over.
    assert_same(growing_eigenvalues(jacobian), growing)
    inside = values[(values.imag > 0.2 * np.pi) & (values.imag < 6 * np.pi)]
    least = inside[np.argsort(-inside.real / np.abs(inside))][:5]
    assert_same(least_damped_eigenvalues(jacobian, (0.1, 3), 5), least)


def test_the_step_and_the_stored_damping_do_not_depend_on_the_method(as_if_large):
    whole, searched = System(load_grid("ieee39")), System(load_grid("ieee39"))
    rate, ratio = fastest_rate_per_s(whole), min(m.damping_ratio for m in find_modes("ieee39"))
    assert modes.least_damping_ratio(whole) == pytest.approx(ratio)
    as_if_large()
    assert fastest_rate_per_s(searched) == pytest.approx(rate, 1e-4)
    assert modes.least_damping_ratio(searched) == pytest.approx(ratio)
    assert modes.growth_warning(searched) is None
    first, second = modes.least_damped_modes(searched, 2)
    assert first.damping_ratio == pytest.approx(ratio)
    assert second.damping_ratio > first.damping_ratio


def test_a_large_grid_lists_its_least_damped_modes_and_says_so(as_if_large, monkeypatch):
    case = {"trip": "16-17", "stabiliser_gain": -1}
    every = sorted(find_modes("ieee39", **case), key=lambda mode: mode.damping_ratio)
    growing = sum(mode.damping_ratio < 0 for mode in every)
    assert 0 < growing < len(every) - 2
    as_if_large()
    monkeypatch.setattr(modes, "_MODES_OF_A_LARGE_GRID", growing + 2)
    listed = sorted(find_modes("ieee39", **case), key=lambda mode: mode.damping_ratio)
    for ours, dense in zip(listed, every[: growing + 2], strict=True):
        assert ours.damping_ratio == pytest.approx(dense.damping_ratio, abs=1e-8)
        assert ours.machines == pytest.approx(dense.machines, abs=1e-5)
        assert ours.swing == dense.swing
    assert f"only the {growing + 2} least damped modes" in cli("modes", "ieee39").stderr


@pytest.mark.parametrize(
    "choices",
    [
        {"motors": 0.3},
        {"omit": ["IEEEST"], "stabiliser": "IEEEST 2 0 0 0 0 0 0 0 0 0 0 0 10 10 1 0.1 -0.1 0 0"},
    ],
    ids=["motors", "bus frequency"],
)
def test_angles_that_follow_a_bus_turn_with_the_rotors(choices):
    grid = load_grid("kundur", **choices)
    equations, jacobian = stored_case(system_of(grid))
    assert any(map(is_tracked_angle, equations.states))
    before = np.linalg.eigvals(jacobian.dense())
    after = np.linalg.eigvals(without_common_turn(system_of(grid), equations, jacobian).dense())
    assert_same(after[after.imag > 0.1], before[before.imag > 0.1])
    assert np.abs(before).min() < 1e-5 < np.abs(after).min()
    assert find_modes(grid, trip="7-8-1")


def test_a_mode_too_fast_to_integrate_is_refused_with_its_state(tmp_path):
    grid = changed_grid(tmp_path, "kundur", dyr=[("'GENROU' 1  8 0.03", "'GENROU' 1  8 0.00001")])
    with pytest.raises(TsabenchError, match=r"too fast to integrate.*'flux_kd' at generator 1:1"):
        fastest_rate_per_s(System(grid))
