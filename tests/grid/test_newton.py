"""The numerical core of the power flow."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csc_array
from support import changed_grid

from tsabench_hub import load_grid
from tsabench_hub.grid.flow import lu, newton, solver
from tsabench_hub.grid.flow.sparsity import sparsity_of
from tsabench_hub.grid.powerflow import solve_power_flow


def factorised(matrix, room):
    sparse, factors = csc_array(matrix), lu.room_for(len(matrix), room)
    diagonal = np.arange(len(matrix))
    return lu.factorise(sparse.indptr, sparse.indices, sparse.data, diagonal, factors), factors


@pytest.mark.parametrize("seed", range(20))
def test_a_sparse_matrix_with_zeros_on_its_diagonal_is_solved_as_lapack_does(seed):
    random = np.random.default_rng(seed)
    matrix = random.normal(size=(25, 25)) * (random.random((25, 25)) < 0.1)
    matrix += 3 * np.eye(25)[random.permutation(25)]
    x = random.normal(size=25)
    expected = np.linalg.solve(matrix, x)
    outcome, factors = factorised(matrix, 25**2)
    lu.substitute(factors, x)
    assert outcome == lu.DONE
    assert x[factors.pivot_row[:25]] == pytest.approx(expected, rel=1e-8, abs=1e-10)


def test_a_singular_matrix_and_a_lack_of_room_are_told_apart():
    assert factorised(np.ones((3, 3)), 9)[0] == lu.SINGULAR
    assert factorised(np.ones((3, 3)) + np.eye(3), 4)[0] == lu.FULL


def test_compiled_and_interpreted_code_and_any_room_give_the_same_bits(monkeypatch):
    grid = load_grid("ieee39").with_scaled_loads(np.linspace(0.9, 1.2, 39)).without_branch(3)
    monkeypatch.setattr(solver, "_solver", lambda _: solver._compiled)
    first = solve_power_flow(grid)
    monkeypatch.setattr(solver, "_solver", lambda _: newton.find_solution)
    monkeypatch.setattr(solver, "sparsity_of", lambda grid: sparsity_of(grid)._replace(fill=1))
    second = solve_power_flow(grid)
    assert first.angle_rad.tolist() == second.angle_rad.tolist()
    assert first.generation_pu.tolist() == second.generation_pu.tolist()


def test_outages_and_loadings_of_a_grid_share_one_analysis():
    grid = load_grid("kundur")
    assert sparsity_of(grid.without_branch(2).with_scaled_loads(np.ones(11))) is sparsity_of(grid)


@pytest.mark.parametrize("loading", [0.99, 0.9, 0.6])
def test_plants_that_were_stored_at_a_limit_do_not_lead_to_a_low_solution(loading):
    """Held at their limits, these plants also have a solution at lower voltages."""
    grid = load_grid("kundur").with_scaled_loads(np.full(11, loading))
    units, setpoint = grid.generators, grid.generators.voltage_setpoint_pu + 1e-3
    units = replace(
        units, p_pu=units.p_pu * loading, q_max_pu=units.q_pu, voltage_setpoint_pu=setpoint
    )
    assert solve_power_flow(replace(grid, generators=units)).voltage_pu[:4] == pytest.approx(
        setpoint
    )


def test_stored_voltages_far_from_any_solution_give_way_to_another_start(tmp_path):
    base = load_grid("wscc9")
    (line,) = (line for line in base.raw.read_text().splitlines() if "'BUS 8" in line)
    wrong = ",".join([*line.split(",")[:7], "0.2", "170"])
    flow = solve_power_flow(changed_grid(tmp_path, "wscc9", raw=[(line, wrong)]))
    assert flow.voltage_pu == pytest.approx(base.buses.voltage_pu, abs=2e-5)
