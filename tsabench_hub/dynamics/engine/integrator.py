"""The time loop: runs a batch of scenarios, a lane each, and refills a lane when its run ends."""

import math
from typing import NamedTuple

import numpy as np

from tsabench_hub.dynamics.engine.lanes import LANES, call
from tsabench_hub.dynamics.engine.pattern import Elimination, factorise
from tsabench_hub.support.arrays import Complexes, Floats, Ints
from tsabench_hub.support.compilation import compiled

STABLE, UNSTABLE, FAILED = 0, 1, 2
STATUS_NAMES = ("stable", "unstable", "failed")
_MOST_ITERATIONS = 200
_INSTANT_S = 1e-9
# The summed squared change of voltage, in pu, at which an iterated solve has converged.
_SETTLED = 1e-10


class Program(NamedTuple):
    """A grid's compiled kernels, by address, and the rows through which they are steered."""

    solve: int
    compare: int
    derive: int
    watch: int
    observe: int
    first_stage: int
    later_stage: int
    reach: int
    weight: int
    change: int
    settled: int
    excess: int
    leading: int
    lagging: int
    lowest: int
    iterated: bool
    factor_rows: Ints
    """[n, 3]: a matrix entry, and the rows of its real and imaginary part."""
    elimination: Elimination


class Runs(NamedTuple):
    """What each run starts from, and what happens to it. The fault is on until `clear_s`."""

    point: Ints
    clear_s: Floats
    entries: Ints
    """[run, n]: the matrix entries that the event changes."""
    changes: Complexes
    """[run, 2, n]: what is added to them during the fault, and after it."""
    tripped_row: Ints
    """The `online` row of the unit that trips at clearing, or -1."""


class Rules(NamedTuple):
    """When a run ends, and which frames are kept."""

    step_s: float
    horizon_s: float
    angle_limit_rad: float
    observed: bool
    """Whether the whole network is solved, for frames and the lowest voltage."""
    rows: Ints
    stride: int
    """Frames are this many steps apart, from clearing. Zero keeps every step of the run."""


class Results(NamedTuple):
    """What each run gave. Frame 0 holds the values before the event."""

    status: Ints
    max_spread_rad: Floats
    lost_s: Floats
    """When synchronism was lost, from the event's start. NaN if it was not."""
    final_min_voltage_pu: Floats
    frames: Floats
    times_s: Floats
    """NaN for frames that were not reached."""


@compiled
def set_network(program: Program, memory: Floats, lane: int, matrix: Complexes) -> None:
    """Factorise `matrix` in place and give the factors to a lane."""
    factorise(matrix, program.elimination)
    rows = program.factor_rows
    for k in range(len(rows)):
        memory[rows[k, 1], lane] = matrix[rows[k, 0]].real
        memory[rows[k, 2], lane] = matrix[rows[k, 0]].imag


@compiled
def evaluate(program: Program, memory: Floats) -> None:
    """Solve the network and compute every signal and rate, in all lanes."""
    _solve_network(program, memory)
    call(program.derive, memory)


@compiled
def _solve_network(program: Program, memory: Floats) -> None:
    call(program.solve, memory)
    if program.iterated:
        for lane in range(LANES):
            memory[program.change, lane] = 1.0
        for _ in range(_MOST_ITERATIONS):
            call(program.compare, memory)
            unsettled = False
            for lane in range(LANES):
                unsettled |= memory[program.change, lane] >= memory[program.settled, lane]
            if not unsettled:
                break
            call(program.solve, memory)


@compiled
def _advance(program: Program, memory: Floats, step_s: Floats) -> None:
    """One classical Runge-Kutta step from evaluated rates. Each lane has its own step.

    A stage sets state = former + reach * rate + weight * (the sum of earlier rates).
    """
    for stage, reach in enumerate((1 / 2, 1 / 2, 1.0, 1 / 6)):
        for lane in range(LANES):
            memory[program.reach, lane] = reach * step_s[lane]
            memory[program.weight, lane] = step_s[lane] / 6 if stage == 3 else 0.0
        if stage == 0:
            call(program.first_stage, memory)
        else:
            _solve_network(program, memory)
            call(program.later_stage, memory)


@compiled
def integrate(
    program: Program,
    memory: Floats,
    starts: Floats,
    matrices: Complexes,
    runs: Runs,
    rules: Rules,
    results: Results,
) -> None:
    """Fill `results`. Steps count from the event and again from clearing, which is exact."""
    run = np.full(LANES, -1)
    cleared, steps, frame = np.zeros(LANES, np.int64), np.zeros(LANES, np.int64), run.copy()
    time, former_time, former_spread = np.zeros(LANES), np.zeros(LANES), np.zeros(LANES)
    lowest = np.empty((LANES, int(1 / rules.step_s + 1.5)))  # The last second, as a ring.
    ring, step_s = run.copy(), np.zeros(LANES)
    matrix = matrices[0].copy()
    waiting = 0
    while True:
        busy = False
        for lane in range(LANES):
            fresh = run[lane] < 0 and waiting < len(runs.point)
            if fresh:
                run[lane], waiting = waiting, waiting + 1
                _begin(memory, lane, starts[runs.point[run[lane]]], run[lane], rules, results)
                memory[program.settled, lane] = _SETTLED
                cleared[lane] = steps[lane] = ring[lane] = 0
                time[lane] = former_time[lane] = former_spread[lane] = 0.0
                frame[lane] = 1
            k = run[lane]
            if k < 0:
                continue
            busy = True
            clears = not cleared[lane] and time[lane] >= runs.clear_s[k]
            if clears:
                cleared[lane], steps[lane] = 1, 0
                if runs.tripped_row[k] >= 0:
                    memory[runs.tripped_row[k], lane] = 0.0
            if fresh or clears:
                for entry in range(len(matrix)):
                    matrix[entry] = matrices[runs.point[k], entry]
                for n in range(runs.entries.shape[1]):
                    matrix[runs.entries[k, n]] += runs.changes[k, cleared[lane], n]
                set_network(program, memory, lane, matrix)
        if not busy:
            return

        evaluate(program, memory)
        call(program.watch, memory)
        if rules.observed:
            call(program.observe, memory)

        for lane in range(LANES):
            k, now = run[lane], time[lane]
            step_s[lane] = 0.0
            if k < 0:
                continue
            if rules.stride:
                due = cleared[lane] == 1 and steps[lane] % rules.stride == 0
            else:
                due = now > 0
            if due and frame[lane] < results.frames.shape[1]:
                results.times_s[k, frame[lane]] = now
                for n in range(len(rules.rows)):
                    results.frames[k, frame[lane], n] = memory[rules.rows[n], lane]
                frame[lane] += 1

            spread = memory[program.leading, lane] - memory[program.lagging, lane]
            sound = memory[program.excess, lane] == 0 and memory[program.change, lane] < _SETTLED
            if not sound or (
                now > 0 and abs(spread - former_spread[lane]) > math.pi and steps[lane]
            ):
                results.status[k] = FAILED
            elif results.status[k] == STABLE:
                results.max_spread_rad[k] = max(results.max_spread_rad[k], spread)
                if rules.observed:
                    lowest[lane, ring[lane] % lowest.shape[1]] = memory[program.lowest, lane]
                    ring[lane] += 1
                if spread > rules.angle_limit_rad:
                    late = (spread - rules.angle_limit_rad) / (spread - former_spread[lane])
                    results.lost_s[k] = now - late * (now - former_time[lane])
                    results.status[k] = UNSTABLE
            former_time[lane], former_spread[lane] = now, spread

            filling = rules.stride > 0 and frame[lane] < results.frames.shape[1]
            over = results.status[k] == UNSTABLE and not filling
            if over or results.status[k] == FAILED or now >= rules.horizon_s:
                least = np.inf
                for n in range(min(ring[lane], lowest.shape[1])):
                    least = min(least, lowest[lane, n])
                results.final_min_voltage_pu[k] = math.sqrt(least)
                run[lane] = -1
                continue
            steps[lane] += 1
            began, ends = (
                (runs.clear_s[k], rules.horizon_s) if cleared[lane] else (0.0, runs.clear_s[k])
            )
            following = began + steps[lane] * rules.step_s
            time[lane] = following if following < ends - _INSTANT_S else ends
            step_s[lane] = time[lane] - now

        _advance(program, memory, step_s)


@compiled
def _begin(
    memory: Floats, lane: int, start: Floats, run: int, rules: Rules, results: Results
) -> None:
    for row in range(len(start)):
        memory[row, lane] = start[row]
    results.times_s[run, 0] = 0.0
    for n in range(len(rules.rows)):
        results.frames[run, 0, n] = start[rules.rows[n]]
