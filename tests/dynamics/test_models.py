"""Controllers alone, against their block diagrams' transfer functions."""

import numpy as np
import pytest
from frequency_response import S, response
from support import changed_grid

from tsabench_hub import Clear, Fault, load_grid
from tsabench_hub.dynamics.devices.governors.tgov1 import TGOV1
from tsabench_hub.dynamics.devices.library import known_models
from tsabench_hub.dynamics.devices.stabilisers.ieeest import IEEEST
from tsabench_hub.dynamics.engine.batch import Physics, Recording, run_batch
from tsabench_hub.dynamics.engine.cases import Cases
from tsabench_hub.dynamics.engine.system import system_of

MODELS = known_models()
FEEDBACK, PID = 0.06 * S / (1 + 1.2 * S), 80 + 20 / S + 10 * S / (1 + 0.01 * S)


def regulated(forward):
    """From terminal voltage to field voltage, through a sensor and around a rate feedback."""
    return -forward / (1 + forward * FEEDBACK) / (1 + 0.02 * S)


@pytest.mark.parametrize(
    ("model", "signal", "output", "expected"),
    [
        (
            TGOV1(0.05, 0.5, 1, 0, 2.1, 7, 0.3),
            "speed",
            "p_mech",
            -(1 + 2.1 * S) / (0.05 * (1 + 0.5 * S) * (1 + 7 * S)) - 0.3,
        ),
        (TGOV1(0.04, 0, 1, 0, 0, 0, 0), "speed", "p_mech", -25 + 0 * S),
        (
            IEEEST(3, 0, 0.1, 0.002, 0.05, 0.001, 0.03, 0.004,
                   0.3, 0.1, 0.2, 0.05, 5, 4, 2, 1, -1, 0, 0),
            "p_elec",
            "v_stabiliser",
            (1 + 0.03 * S + 0.004 * S**2)
            / ((1 + 0.1 * S + 0.002 * S**2) * (1 + 0.05 * S + 0.001 * S**2))
            * (1 + 0.3 * S) / (1 + 0.1 * S) * (1 + 0.2 * S) / (1 + 0.05 * S) * 10 * S / (1 + 4 * S),
        ),
        (
            MODELS["IEEEG1"](0, "0", 20, 0.2, 0.1, 0.15, 1, -1, 1, 0,
                             0.3, 0.3, 0, 7, 0.4, 0, 0.5, 0.3, 0, 0, 0, 0),
            "speed",
            "p_mech",
            -20 * (1 + 0.1 * S) / ((1 + 0.2 * S) * (1 + 0.15 * S) * (1 + 0.3 * S))
            * (0.3 + (0.4 + 0.3 / (1 + 0.5 * S)) / (1 + 7 * S)),
        ),
        (
            MODELS["IEEET1"](0.02, 40, 0.05, 9, -9, 1, 0.5, 0.06, 1.2, 0, 0, 0, 0, 0),
            "voltage",
            "efd",
            regulated(40 / (1 + 0.05 * S) / (1 + 0.5 * S)),
        ),
        *[
            (
                # The curve through these points is 0.1 (Efd - 1)^2, and KE = 0 is worked out.
                MODELS[name](0.02, 40, 0.05, 2, 0.4, 9, -9, 0, 0.5, 0.06, 1.2, 0,
                             2, 0.05, 4, 0.225),
                "voltage",
                "efd",
                regulated(40 * (1 + 0.4 * S) / (1 + 2 * S) / (1 + 0.05 * S)
                          / (0.16 + (0.9 - 0.064) / 1.8 + 0.5 * S)),
            )
            for name in ("IEEEX1", "EXDC2", "ESDC1A", "ESDC2A")
        ],
        (
            MODELS["ESST1A"](1, 1, 0.02, 9, -9, 1, 10, 0.3, 0.1, 200, 0.03,
                             9, -9, 9, -9, 0, 0.06, 1.2, 0, 3),
            "voltage",
            "efd",
            regulated(200 * (1 + S) / (1 + 10 * S) * (1 + 0.3 * S) / (1 + 0.1 * S)
                      / (1 + 0.03 * S)),
        ),
        (
            MODELS["DC4B"](1, 1, 0.02, 80, 20, 10, 0.01, 9, -9, 1, 0.2, 1, 0.8, 0.06, 1.2,
                           0, 0, 0, 0, 0),
            "voltage",
            "efd",
            regulated(PID * (plant := 1 / (1 + 0.2 * S) / (1 + 0.8 * S)))
            + 1.8 * plant / (1 + PID * plant * FEEDBACK),
        ),
        (IEEEST(1, 0, *[0] * 10, 5, 5, 2, 1, -1, 0.9, 0), "speed", "v_stabiliser", 0 * S),
    ],
    ids=lambda value: type(value).__name__ if hasattr(value, "role") else "",
)  # fmt: skip
def test_a_controller_has_its_transfer_function(model, signal, output, expected):
    assert response(model, signal, output) == pytest.approx(expected, rel=1e-4, abs=1e-6)


def record(grid, signals, buses=()):
    system = system_of(grid)
    rows = np.append(system.rows(signals), system.voltage_rows(buses))
    event = Cases.of(system, [(Fault(6), Clear())], 0.1)
    return run_batch(event, Physics(1 / 240, 2), Recording(rows)).frames[0, :480].T


def test_a_limited_state_does_not_wind_up():
    (field,) = record(load_grid("kundur"), [("2:1", "efd")])
    assert (field.max(), field[5], field[23]) == (7, 7, 7)
    # A lag that had wound up to 200 x the error would stay at its limit much longer.
    leaves = np.argmax(field[24:] < 7)
    assert 0 < leaves < 0.5 * 240
    assert np.abs(np.diff(field[24:])).max() < 1


def test_a_stabiliser_can_read_a_remote_bus(tmp_path):
    remote = (
        "1  1 0 0 0 0 0 0 0 0.05 0.02 3 5.4 10 10 20 0.1 -0.1",
        "1  5 8 0 0 0 0 0 0 0 0 0 0 0 0 0.01 1 -1",
    )
    grid = changed_grid(tmp_path, "kundur", dyr=[remote])
    output, real, imaginary = record(grid, [("1:1", "v_stabiliser")], [grid.find_bus(8)])
    assert np.ptp(output) > 0.004
    assert output == pytest.approx(0.01 * np.hypot(real, imaginary))
