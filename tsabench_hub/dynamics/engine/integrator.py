"""The time loop: runs a batch of scenarios, a lane each, and refills a lane when its run ends."""

from typing import NamedTuple

import numpy as np

from tsabench_hub.dynamics.engine.lanes import call
from tsabench_hub.dynamics.engine.pattern import Elimination, factorise
from tsabench_hub.support.arrays import Bools, Complexes, Floats, Ints
from tsabench_hub.support.compilation import compiled_inner

UNFINISHED, ENDED, FAILED_NUMERICALLY, UNSOLVED = range(4)
INSTANT_S = 1e-9

_MOST_ITERATIONS = 200
_ITERATIONS_IN_A_COLLAPSE = 8


class Program(NamedTuple):
    """A grid's compiled kernels, by address, and the rows through which they are steered."""

    inject: int
    solve: int
    relax: int
    derive: int
    guard: int
    observe: int
    first_stage: int
    second_stage: int
    third_stage: int
    fourth_stage: int
    later_stage: int
    change: int
    tolerance: int
    unsolved: int
    collapsing: int
    excess: int
    time: int
    step: int
    since_clearing: int
    switched: int
    stop: int
    settled: int
    iterated: bool
    factor_rows: Ints
    """[n, 3]: a matrix entry, and the rows of its real and imaginary part."""
    elimination: Elimination


class Watch(NamedTuple):
    """The monitors' kernel, and their rows."""

    kernel: int
    starts: Floats
    """[point, n]: the starting values of their own rows, which follow the system's."""
    final_rows: Ints
    series_rows: Ints


class Stages(NamedTuple):
    """Timelines as arrays. Each `first` holds where an item's part begins, then the end."""

    first: Ints
    """By timeline: its first stage."""
    offset_s: Floats
    from_clearing: Floats
    first_entry: Ints
    entries: Ints
    changes: Complexes
    """What a stage adds to those entries of the operating point's matrix."""
    first_signal: Ints
    rows: Ints
    values: Floats


class Runs(NamedTuple):
    """What each run starts from, and what happens to it."""

    point: Ints
    timeline: Ints
    clear_s: Floats
    step_s: Floats
    tolerance: Floats
    """The summed squared change of voltage, in pu, at which an iterated solve has converged."""
    settled_step_s: Floats
    """The step from when a monitor finds it settled, after its last event. Zero ends it there."""


class Rules(NamedTuple):
    """When a run ends, and which frames are kept."""

    horizon_s: float
    through_collapse: bool
    """Whether a run goes on where the network has no solution, or ends as `UNSOLVED`."""
    observed: bool
    """Whether the whole network is solved, and not only the buses between the devices."""
    rows: Ints
    stride: int
    """Frames are this many steps apart."""
    whole_run: bool
    """Whether frames begin at once and include every event, or begin at clearing."""
    patience: int
    """How many steps to go on once a freed lane finds no run waiting, or -1 to finish them all."""


class Lanes(NamedTuple):
    """Where each lane is in its run. The time loop makes no array, and so counts no references."""

    run: Ints
    """-1 in an idle lane."""
    stage: Ints
    steps: Ints
    frame: Ints
    cleared: Bools
    on_step: Bools
    """Whether the time is a whole number of steps from the start, or from clearing."""
    stopped: Bools
    time_s: Floats
    following_s: Floats
    next_event_s: Floats
    origin_s: Floats
    regular_s: Floats
    """Steps of this length count from `origin_s`."""
    matrix: Complexes
    """Room for one factorisation."""


def idle_lanes(count: int, entries: int) -> Lanes:
    """Lanes with no run yet, for a matrix with that many entries."""
    counters, flags, times = (
        np.full((4, count), -1),
        np.zeros((3, count), bool),
        np.zeros((5, count)),
    )
    return Lanes._make([*counters, *flags, *times, np.zeros(entries, complex)])


class Outputs(NamedTuple):
    """What each run gave. Frame 0 holds the values before any event."""

    ending: Ints
    finals: Floats
    """[run, row], when a monitor stopped the run or it reached the horizon."""
    series: Floats
    """[run, row, step], up to then."""
    steps: Ints
    frames: Floats
    times_s: Floats
    """NaN for frames that were not reached."""


@compiled_inner
def set_network(program: Program, memory: Floats, lane: int, matrix: Complexes) -> None:
    """Factorise `matrix` in place and give the factors to a lane."""
    factorise(matrix, program.elimination)
    rows = program.factor_rows
    for k in range(len(rows)):
        memory[rows[k, 1], lane] = matrix[rows[k, 0]].real
        memory[rows[k, 2], lane] = matrix[rows[k, 0]].imag


@compiled_inner
def evaluate(program: Program, memory: Floats) -> None:
    """Solve the network and compute every signal and rate, in all lanes."""
    _solve_network(program, memory)
    call(program.derive, memory)


@compiled_inner
def _solve_network(program: Program, memory: Floats) -> None:
    """Plain iteration diverges where loads at low voltage are far from their admittance at rest."""
    call(program.inject, memory)
    call(program.solve, memory)
    if not program.iterated:
        return
    change, tolerance = memory[program.change], memory[program.tolerance]
    for iteration in range(_MOST_ITERATIONS + 1):
        unsettled = False
        for lane in range(len(change)):
            if change[lane] > tolerance[lane]:
                hurried = memory[program.collapsing, lane] > 0
                if iteration < (_ITERATIONS_IN_A_COLLAPSE if hurried else _MOST_ITERATIONS):
                    unsettled = True
                else:  # The lane keeps its last iterate, whatever its neighbours still need.
                    memory[program.unsolved, lane], change[lane] = 1.0, 0.0
        if not unsettled:
            return
        call(program.relax, memory)
        call(program.solve, memory)


@compiled_inner
def _advance(program: Program, memory: Floats) -> None:
    """One classical Runge-Kutta step from evaluated rates. Each lane has its own step."""
    call(program.first_stage, memory)
    for preparation in (program.second_stage, program.third_stage, program.fourth_stage):
        call(preparation, memory)
        _solve_network(program, memory)
        call(program.later_stage, memory)


@compiled_inner
def integrate(
    program: Program,
    watch: Watch,
    memory: Floats,
    lanes: Lanes,
    starts: Floats,
    matrices: Complexes,
    stages: Stages,
    runs: Runs,
    rules: Rules,
    outputs: Outputs,
    halt: Bools,
) -> None:
    """Fill `outputs`. Steps count from the start and again from clearing, and events are exact.

    Lanes that are still busy from an earlier call go on with the first of `runs`.
    """
    run, stage, steps, frame, cleared, on_step, stopped = lanes[:7]
    time, following, next_event, origin, regular, matrix = lanes[7:]
    unsolved, excess, stop = memory[program.unsolved], memory[program.excess], memory[program.stop]
    switched, settled = memory[program.switched], memory[program.settled]
    step_s = memory[program.step]
    frames, waiting, ended, starved = outputs.frames.shape[1], 0, 0, 0
    for lane in range(len(run)):
        if run[lane] >= 0:
            run[lane] = waiting
            waiting += 1

    while not halt[0]:
        if starved or ended > len(runs.point) - waiting:
            if starved == rules.patience:
                return
            starved += 1
        busy, ended = False, 0
        for lane in range(len(run)):
            if run[lane] < 0 and waiting < len(runs.point):
                k = run[lane] = waiting
                waiting += 1
                _begin(memory, lane, starts[runs.point[k]], watch.starts[runs.point[k]])
                memory[program.tolerance, lane], regular[lane] = runs.tolerance[k], runs.step_s[k]
                _keep_frame(memory, lane, rules.rows, outputs.frames[k, 0])
                outputs.times_s[k, 0] = time[lane] = origin[lane] = next_event[lane] = 0.0
                stage[lane], steps[lane], frame[lane] = stages.first[runs.timeline[k]], 0, 1
                cleared[lane], on_step[lane], stopped[lane] = False, True, False
            k, now = run[lane], time[lane]
            unsolved[lane] = switched[lane] = 0.0
            if k < 0:
                continue
            busy, clear_s = True, runs.clear_s[k]
            if now >= next_event[lane] - INSTANT_S:
                last, switched[lane] = stages.first[runs.timeline[k] + 1] - 1, 1.0
                stage[lane], next_event[lane] = _stage_at(stages, stage[lane], last, now, clear_s)
                _switch(program, memory, lane, stages, stage[lane], matrices[runs.point[k]], matrix)
                if not cleared[lane] and now >= clear_s - INSTANT_S:
                    cleared[lane], on_step[lane], steps[lane], origin[lane] = True, True, 0, clear_s
            due_s = origin[lane] + (steps[lane] + 1) * regular[lane]
            ends = min(next_event[lane], rules.horizon_s)
            following[lane] = due_s if due_s < ends - INSTANT_S else ends
            step_s[lane] = following[lane] - now
            memory[program.time, lane] = now
            memory[program.since_clearing, lane] = now - clear_s + INSTANT_S * cleared[lane]
        if not busy:
            return

        evaluate(program, memory)
        call(program.guard, memory)
        if rules.observed:
            call(program.observe, memory)
        call(watch.kernel, memory)

        for lane in range(len(run)):
            k, now = run[lane], time[lane]
            if k < 0:
                continue
            at_horizon, calm = now >= rules.horizon_s, settled[lane] and next_event[lane] == np.inf
            if frame[lane] < frames:
                due = on_step[lane] and steps[lane] % rules.stride == 0
                if rules.whole_run:
                    due = now > 0 and (due or switched[lane] + stop[lane] > 0 or at_horizon)
                if due and (cleared[lane] or rules.whole_run):
                    outputs.times_s[k, frame[lane]] = now
                    _keep_frame(memory, lane, rules.rows, outputs.frames[k, frame[lane]])
                    frame[lane] += 1
            if not stopped[lane]:
                for n in range(len(watch.series_rows)):
                    outputs.series[k, n, outputs.steps[k]] = memory[watch.series_rows[n], lane]
                outputs.steps[k] += 1
                if at_horizon or stop[lane] > 0 or (calm and not runs.settled_step_s[k]):
                    stopped[lane] = True
                    for n in range(len(watch.final_rows)):
                        outputs.finals[k, n] = memory[watch.final_rows[n], lane]

            memory[program.collapsing, lane], ending = unsolved[lane], UNFINISHED
            if unsolved[lane] and not rules.through_collapse:
                ending = UNSOLVED
            elif excess[lane] != 0:
                ending = FAILED_NUMERICALLY
            elif at_horizon or (stopped[lane] and (rules.whole_run or frame[lane] == frames)):
                ending = ENDED
            if ending != UNFINISHED:
                outputs.ending[k], ended = ending, ended + 1
                run[lane], step_s[lane], memory[program.collapsing, lane] = -1, 0.0, 1.0
                continue
            now = time[lane] = following[lane]
            on_step[lane] = now > origin[lane] + (steps[lane] + 1) * regular[lane] - INSTANT_S
            steps[lane] += on_step[lane]
            if calm and runs.settled_step_s[k] > regular[lane]:
                origin[lane], steps[lane], regular[lane] = now, 0, runs.settled_step_s[k]

        _advance(program, memory)


@compiled_inner
def _begin(memory: Floats, lane: int, start: Floats, monitors_start: Floats) -> None:
    for row in range(len(start)):
        memory[row, lane] = start[row]
    for row in range(len(monitors_start)):
        memory[len(start) + row, lane] = monitors_start[row]


@compiled_inner
def _keep_frame(memory: Floats, lane: int, rows: Ints, frame: Floats) -> None:
    for n in range(len(rows)):
        frame[n] = memory[rows[n], lane]


@compiled_inner
def _stage_at(
    stages: Stages, stage: int, last: int, now: float, clear_s: float
) -> tuple[int, float]:
    """The stage that holds now, and when the next one begins."""
    while stage < last:
        begins = stages.offset_s[stage + 1] + clear_s * stages.from_clearing[stage + 1]
        if begins > now + INSTANT_S:
            return stage, begins
        stage += 1
    return stage, np.inf


@compiled_inner
def _switch(
    program: Program,
    memory: Floats,
    lane: int,
    stages: Stages,
    stage: int,
    start: Complexes,
    matrix: Complexes,
) -> None:
    for entry in range(len(matrix)):
        matrix[entry] = start[entry]
    for n in range(stages.first_entry[stage], stages.first_entry[stage + 1]):
        matrix[stages.entries[n]] += stages.changes[n]
    for n in range(stages.first_signal[stage], stages.first_signal[stage + 1]):
        memory[stages.rows[n], lane] = stages.values[n]
    set_network(program, memory, lane, matrix)
