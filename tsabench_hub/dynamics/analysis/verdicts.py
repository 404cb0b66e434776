"""Each criterion's result in words, for the terminal and for plots."""

from tsabench_hub.dynamics.analysis.records import Run
from tsabench_hub.support.errors import examples

_NOT_JUDGED = "not judged"
_SECURE = {True: "secure", False: "insecure"}


def angle_verdict(run: Run) -> str:
    if run.status == "stable":
        return f"stable, with a largest difference of {run.max_angle_spread_deg:.1f}°"
    if (lost_s := run.time_to_instability_s) is not None:
        critical = examples(run.critical_machines, 6)
        return f"unstable {_from_clearing(lost_s)}; critical machines {critical}"
    return "the run failed numerically" if run.status == "failed" else run.status


def frequency_verdict(run: Run) -> str:
    if run.frequency_secure is None:
        return _NOT_JUDGED
    return (
        f"{_SECURE[run.frequency_secure]}, from {run.frequency_nadir_hz:.3f} to "
        f"{run.frequency_peak_hz:.3f} Hz, at up to {run.rocof_hz_per_s:.3f} Hz/s"
    )


def voltage_verdict(run: Run) -> str:
    if run.voltage_collapse_s is not None:
        return f"insecure, with a collapse {_from_clearing(run.voltage_collapse_s)}"
    if run.voltage_secure is None:
        return _NOT_JUDGED
    if run.voltage_recovery_s is None:
        return "insecure, with a load bus that does not recover"
    return (
        f"{_SECURE[run.voltage_secure]}, recovered after {run.voltage_recovery_s:.3f} s, and "
        f"then at least {run.voltage_after_recovery_pu:.3f} pu"
    )


def ride_through_verdict(run: Run) -> str:
    """Empty in a grid with no inverter."""
    times = [f"{s:.3f} s under {level} pu" for level, s in (run.ride_through_s or {}).items()]
    return f"Inverters: up to {', '.join(times)}" if times else ""


def _from_clearing(time_s: float) -> str:
    return f"{abs(time_s):.3f} s {'before' if time_s < 0 else 'after'} clearing"
