"""REECB1: the electrical controls of a large solar plant."""

from dataclasses import dataclass

from tsabench_hub.dynamics.devices.converters.electrical_control import ElectricalControl
from tsabench_hub.dynamics.devices.parameters import parameter


@dataclass(frozen=True)
class REECB1(ElectricalControl):
    """Converter controls: reactive current by Q or voltage, under a current limit."""

    remote_bus: int = parameter("bus", "Bus whose voltage is measured, or 0 for the terminal")
    pf_flag: int = parameter("-", "Hold the power factor (1) or follow a reference (0)")
    v_flag: int = parameter("-", "With QFLAG = 1, follow Q (1) or voltage (0)")
    q_flag: int = parameter("-", "Use the PI regulators (1) or bypass them (0)")
    pq_flag: int = parameter("-", "Active (1) or reactive (0) current has priority")
    v_dip: float = parameter("pu", "Voltage below which the regulators freeze")
    v_up: float = parameter("pu", "Voltage above which the regulators freeze")
    trv_s: float = parameter("s", "Lag of the voltage sensor")
    deadband_low: float = parameter("pu", "Lower end of the deadband of voltage support")
    deadband_high: float = parameter("pu", "Upper end of the deadband of voltage support")
    kqv: float = parameter("pu", "Gain of voltage support")
    iq_high: float = parameter("pu", "Upper limit of the supporting current")
    iq_low: float = parameter("pu", "Lower limit of the supporting current")
    v_ref0: float = parameter("pu", "Reference of voltage support, or 0 for the starting voltage")
    tp_s: float = parameter("s", "Lag of the power sensor")
    q_max: float = parameter("pu", "Upper limit of the reactive power order")
    q_min: float = parameter("pu", "Lower limit of the reactive power order")
    v_max: float = parameter("pu", "Upper limit of the voltage order")
    v_min: float = parameter("pu", "Lower limit of the voltage order")
    kqp: float = parameter("pu", "Proportional gain of the Q regulator")
    kqi: float = parameter("pu/s", "Integral gain of the Q regulator")
    kvp: float = parameter("pu", "Proportional gain of the voltage regulator")
    kvi: float = parameter("pu/s", "Integral gain of the voltage regulator")
    tiq_s: float = parameter("s", "Lag of the reactive current order")
    dp_max: float = parameter("pu/s", "Fastest rise of the power order, or 0 for no limit")
    dp_min: float = parameter("pu/s", "Fastest fall of the power order, or 0 for no limit")
    p_max: float = parameter("pu", "Upper limit of the power order")
    p_min: float = parameter("pu", "Lower limit of the power order")
    i_max: float = parameter("pu", "Limit of the total current, or 0 for none")
    tp_order_s: float = parameter("s", "Lag of the power order")

    checked_against = "PSS/E traces"
