"""A run's trajectory as named columns: machines, buses, branch flows and frequency."""

import numpy as np

from tsabench_hub.dynamics.engine.batch import Physics, Recording, Results, steps_a_frame
from tsabench_hub.dynamics.engine.cases import Cases
from tsabench_hub.dynamics.engine.system import System, rotor_rows
from tsabench_hub.support.arrays import Floats
from tsabench_hub.support.errors import TsabenchError

_MOST_VALUES_AT_EVERY_STEP, _MOST_VALUES = 2e7, 2e8


def whole_recording(system: System, physics: Physics) -> Recording:
    """All that `trajectory_of` needs: at every step, or at 60 Hz if that would be very much."""
    signals = [row for s in system.machines for row in (*rotor_rows(s), (s.name, "online"))]
    rows = np.append(
        system.voltage_rows(range(len(system.grid.buses.number))), system.rows(signals)
    )
    columns = len(rows) + 2 * len(system.grid.branch_names)
    values = columns * physics.horizon_s / physics.step_s
    stride = steps_a_frame(physics.step_s) if values > _MOST_VALUES_AT_EVERY_STEP else 1
    if values / stride > _MOST_VALUES:
        raise TsabenchError("The trajectory would take over 1.6 GB. Choose a shorter horizon.")
    return Recording(rows, stride=stride)


def trajectory_of(cases: Cases, results: Results, run: int) -> dict[str, Floats]:
    """A tripped unit's columns, and the angle of a bus that is cut off, are NaN from then on."""
    system, grid = cases.system, cases.system.grid
    count = int(np.isfinite(results.times_s[run]).sum())
    time_s, frames = results.times_s[run, :count], results.frames[run, :count]
    numbers, machines = grid.buses.number.tolist(), [site.name for site in system.machines]
    voltage = np.ascontiguousarray(frames[:, : 2 * len(numbers)].view(complex).T)
    angle, speed, online = frames[:, 2 * len(numbers) :].reshape(count, -1, 3).T
    inertia = system.inertias[:, None] * online
    centre = (inertia * speed).sum(axis=0) / inertia.sum(axis=0)
    connected = np.where(online > 0, 1.0, np.nan)
    magnitude, phase = np.abs(voltage), np.angle(voltage, deg=True)
    phase[:, 1:] -= 360 * np.rint(np.diff(phase) / 360).cumsum(axis=1)
    phase[magnitude == 0] = np.nan

    near, power = voltage[grid.branches.from_bus], voltage[grid.branches.to_bus]
    for during, admittance in cases.branch_admittances(run, time_s):
        power[:, during] *= admittance[:, 1:2] * grid.base_mva
        power[:, during] += admittance[:, :1] * grid.base_mva * near[:, during]
    power = np.multiply(near, np.conj(power, out=power), out=power)

    columns = {"time_s": time_s}
    for quantity, elements, values in (
        ("rotor_angle_deg", machines, np.degrees(angle) * connected),
        ("speed_pu", machines, (1 + speed) * connected),
        ("voltage_pu", numbers, magnitude),
        ("bus_angle_deg", numbers, phase),
        ("p_flow_mw", grid.branch_names, power.real),
        ("q_flow_mvar", grid.branch_names, power.imag),
    ):
        columns.update(zip((f"{quantity}:{e}" for e in elements), values, strict=True))
    return columns | {"frequency_hz": grid.frequency_hz * (1 + centre)}
