"""What a model declares: parameters, signals, set-points and ports."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from support import changed_grid, edited, shared

from benchmarks.model_table import REFERENCE, reference_page
from tsabench_hub import TsabenchError, load_grid
from tsabench_hub.dynamics.devices.governors.tgov1 import TGOV1
from tsabench_hub.dynamics.devices.library import known_models
from tsabench_hub.dynamics.devices.model import Source
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.engine.jacobian import Equations
from tsabench_hub.dynamics.engine.system import System, system_of

LINK_RAW = """0, 100, 33


1,'GRID',230,3
2,'SENDING',230,2
3,'RECEIVING',230,1
0
3,'1',1,1,1,-50
0
0
1,'1',0,0,999,-999,1,0,100,0,1e-9
2,'1',-50,0,0,0,1,0,200
0
1,2,'1',0,0.2
1,3,'1',0,0.3
0
Q
"""


@dataclass(frozen=True)
class LINK(Source):
    """A lossless DC link at unity power factor, from its terminal to another bus."""

    to_bus: int = parameter("bus", "The receiving end")
    lag_s: float = parameter("s", "Lag of the power")

    @property
    def ports(self):
        return (self.to_bus,)

    def start(self, unit):
        far = unit.start.ports[self.to_bus]
        unit["power"] = unit["p_ref"] = (far.voltage * far.current.conj()).real

    def inject(self, unit):
        for bus, sign in ((0, -1), (self.to_bus, 1)):
            real, imaginary = unit.voltage(bus)
            conductance = sign * unit["power"] / (real * real + imaginary * imaginary)
            unit.inject(conductance * real, conductance * imaginary, bus)

    def derivatives(self, unit):
        unit.set_rate("power", (unit["p_ref"] - unit["power"]) / self.lag_s)


def equations_of(system, **added):
    """The equations at the base case, with an amount added to signals of one site."""
    start = system.base_start
    values = start.values[0].copy()
    for signal, (site, amount) in added.items():
        values[system.row[site, signal]] += amount
    return Equations(system, values, start.matrices[0])


def linked(folder, monkeypatch, to_bus=3, **choices):
    monkeypatch.setitem(known_models(), "LINK", LINK)
    (folder / "g.raw").write_text(LINK_RAW)
    (folder / "g.dyr").write_text(f"1 'GENCLS' 1 0 0 /\n2 'LINK' 1 {to_bus} 0.5 /\n")
    return System(load_grid(folder / "g.raw", folder / "g.dyr", **choices))


@pytest.mark.parametrize("choices", [{}, {"constant_power": 1}])
def test_a_source_at_two_buses_starts_at_rest_and_meets_its_closed_form(
    tmp_path, monkeypatch, choices
):
    system = linked(tmp_path, monkeypatch, **choices)
    equations = equations_of(system)
    assert equations.start == pytest.approx([0.25])
    assert equations.linearise(equations.start)[0] == pytest.approx([0])
    powers = np.array([[0.25], [0.0], [0.1], [0.4]])
    voltages = equations.read(powers, system.voltage_rows([1, 2])).view(complex)
    # A power P at unity power factor, behind X from 1 pu: sin 2d = 2 X P, and |V| = cos d.
    angles = np.arcsin(2 * np.array([-0.2, 0.3]) * 2 * powers) / 2
    assert voltages == pytest.approx(np.cos(angles) * np.exp(1j * angles), abs=1e-6)


@pytest.mark.parametrize(("to_bus", "message"), [(9, "no bus 9"), (2, "same bus twice")])
def test_a_port_must_be_another_bus_of_the_grid(tmp_path, monkeypatch, to_bus, message):
    with pytest.raises(TsabenchError, match=f"line 2, LINK: .*{message}"):
        linked(tmp_path, monkeypatch, to_bus)


def test_a_source_injects_only_at_its_ports(tmp_path, monkeypatch):
    monkeypatch.setattr(LINK, "ports", ())
    with pytest.raises(TsabenchError, match="LINK injects at bus 3, which is not in its ports"):
        linked(tmp_path, monkeypatch)


@pytest.mark.parametrize(
    ("equations", "message"),
    [
        (lambda unit: unit["sped"], "reads the signal 'sped'.* Did you mean 'speed'"),
        (lambda unit: unit["e_q1"], "reads the signal 'e_q1', which is not among"),
        (lambda unit: unit.__setitem__("p_mehc", 1.0), "drives the signal 'p_mech', but"),
        (lambda unit: unit.__setitem__("speed", 1.0), "sets the signal 'speed', which is not its"),
        (lambda unit: unit.set_rate("vavle", 1.0), "sets the rate of the signal 'vavle'"),
    ],
)
def test_a_misspelt_or_undeclared_signal_is_an_error_that_names_the_model(
    tmp_path, monkeypatch, equations, message
):
    system = System(changed_grid(tmp_path, "kundur"))
    monkeypatch.setattr(TGOV1, "derivatives", lambda _, unit: equations(unit))
    with pytest.raises(TsabenchError, match=f"TGOV1 at 1:1 {message}"):
        system.base_start  # noqa: B018


def settled_change(system, site, controlled, read):
    """How far a signal moves after a step of 0.01 pu in a set-point."""
    (found,) = (each for each in system.sites if each.name == site)
    before = equations_of(system)
    after = equations_of(system, **{found.set_point(controlled): (site, 0.01)})
    rates = system.rows([("rate", state) for state in system.states])
    run = solve_ivp(
        lambda _, state: after.read(state[None], rates)[0],
        (0, 3000),
        after.start,
        "BDF",
        jac=lambda _, state: after.linearise(state)[1].dense(),
        rtol=1e-5,
        atol=1e-7,
    )
    return read(after, run.y[:, -1][None]) - read(before, before.start[None])


def check_steps(system, site, controlled):
    bus = system.voltage_rows([system.grid.find_bus(int(site.split(":")[0]))])
    power = system.rows([(site, "p_elec")])
    if "power" in controlled:
        change = settled_change(system, site, "power", lambda e, x: e.read(x, power)[0, 0])
        assert change == pytest.approx(0.01, rel=0.02)
    if "voltage" in controlled:
        assert (
            settled_change(system, site, "voltage", lambda e, x: np.hypot(*e.read(x, bus)[0]))
            > 1e-4
        )


@pytest.mark.parametrize(
    "record",
    [
        "",
        "'TGOV1' 1 0.05 0.5 2 0 2.1 7 0",
        "'GAST' 1 0.05 0.4 0.1 3 2 2 2 0 0",
        "'HYGOV' 1 0.04 0.5 5 0.05 0.2 0.1 2 0 1 1.3 0 0.08",
        "'IEEEG1' 1 0 0 20 0.2 0.1 0.15 1 -1 3 0 0.3 0.2 0 7 0.2 0 0.5 0.2 0 0 0 0",
        "'SEXS' 1 0.1 10 20 0.05 -6 7",
    ],
    ids=lambda record: record[1:6],
)
def test_a_step_in_a_machines_set_point_raises_its_power_or_voltage(tmp_path, record):
    machine = "1 'GENROU' 1 8 0.03 0.4 0.05 6.5 20 1.8 1.7 0.3 0.55 0.25 0.2 0 0 /\n"
    text = machine + "2 'GENCLS' 1 0 0 /\n" + (f"1 {record} /\n" if record else "")
    (tmp_path / "g.dyr").write_text(text)
    system = System(load_grid("smib", tmp_path / "g.dyr"))
    check_steps(system, "1:1", ["voltage" if "SEXS" in record else "power"])
    assert system.sites[1].set_point("power") is None


@pytest.mark.parametrize(
    ("omit", "changes"),
    [
        (["REECB1", "REPCA1"], []),
        (["REPCA1"], []),
        ([], [("-0.00000E-01     0.00000E-01", "0 0")]),
        ([], [("0          0       1       1       0", "0 1 0 0 0")]),
        ([], [("0       1       0\n         0.20000E-01      25", "0 1 1 0.02 25")]),
        (
            [],
            [
                ("0       1       0\n         0.20000E-01      25", "0 1 1 0.02 25"),
                ("1.0000         0.50000E-01", "1 0"),
            ],
        ),
    ],
)
def test_a_step_in_a_converters_set_point_raises_its_power_or_voltage(tmp_path, omit, changes):
    folder = shared("model-traces", "reecb1-qflag")
    (tmp_path / "g.dyr").write_text(edited((folder / "grid.dyr").read_text(), *changes))
    system = System(load_grid(folder / "grid.raw", tmp_path / "g.dyr", omit=omit))
    check_steps(system, "103:1", ["power", "voltage"])


def test_a_load_factor_scales_a_load_that_holds_its_power():
    system = system_of(load_grid("kundur", constant_power=1))
    bus, start = system.grid.find_bus(7), system.base_start
    values, matrix = start.values[0].copy(), start.matrices[0].copy()
    own = values[system.rows([("load 7", "g"), ("load 7", "b")])] @ [1, 1j]
    values[system.row["load 7", "load_factor"]] = 1.1
    matrix[bus] += 0.1 * own
    equations = Equations(system, values, matrix)
    rows = system.voltage_rows([bus])
    ours = equations.read(equations.start[None], rows)
    # The same load, with its admittance at rest made larger instead.
    values[system.row["load 7", "load_factor"]] = 1
    values[system.rows([("load 7", "g"), ("load 7", "b")])] *= 1.1
    assert ours == pytest.approx(
        Equations(system, values, matrix).read(equations.start[None], rows)
    )
    assert np.hypot(*ours[0]) < system.grid.buses.voltage_pu[bus] - 0.001


def test_a_whole_number_is_never_rounded(tmp_path):
    with pytest.raises(TsabenchError, match=r"\(input_code\) must be a whole number, not 1.5"):
        System(changed_grid(tmp_path, "kundur", dyr=[("'IEEEST' 1  1", "'IEEEST' 1  1.5")]))


def test_the_page_of_parameters_is_what_the_models_declare():
    assert REFERENCE.read_text(encoding="utf-8") == reference_page()
