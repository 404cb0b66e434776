"""Every column that a dataset can have, in order, with its type and meaning."""

LABELS = ("stable", "unstable")
INPUT_PREFIX = "x:"
"""Before a build is split by config, each config's `x` is the column `x:CONFIG`."""

COLUMNS = {
    "id": ("string", "Unique in the dataset"),
    "group": ("string", "The operating point. No group is in two splits"),
    "x": ("float32", "**The only model input**"),
    "label": ("class", "0 `stable`, 1 `unstable`"),
    "damping_ratio": ("float64", "Of the least damped mode in the band, after the contingency"),
    "frequency_hz": ("float64", "Of that mode"),
    "label_prony": ("class", "The label by Prony's method on the strongest VMD mode"),
    "clearing_time_s": ("float64", "How long the fault lasted"),
    "cct_s": ("float64", "Critical clearing time: where stability is first lost, to 1 ms"),
    "cct_status": ("string", "`ok`, `zero` (never stable) or `above_cap` (`cct_s` is then 1)"),
    "margin_s": ("float64", "`cct_s - clearing_time_s`"),
    "non_monotonic": ("bool", "The row's own run disagrees with the margin's sign"),
    "max_angle_spread_deg": ("float64", "Largest rotor angle difference, up to the run's end"),
    "time_to_instability_s": ("float64", "From clearing; null if synchronism holds"),
    "final_min_voltage_pu": ("float64", "Lowest bus voltage in the run's last second"),
    "ssi": ("float64", "Sample significance index, from 0 (easy) to 1.41 (misjudged)"),
    "ssi_early": ("float64", "The same early in training, before wrong labels are memorised"),
    "stability_score": ("float64", "Positive where the probes say stable; larger is surer"),
    "fault_bus": ("int64", "The faulted bus's number"),
    "tripped_branch": ("string", "The line opened at clearing, as FROM-TO-CKT, or an empty string"),
    "outaged_branch": ("string", "The line already out of service, or an empty string"),
    "total_load_mw": ("float64", "Before the fault"),
    "tie_flow_mw": ("float64", "Out of the exporting area, before the fault"),
    "stabiliser_gain": ("float64", "The factor on every stabiliser's gain"),
}
TARGETS = ("label", "damping_ratio", "cct_s", "cct_status", "margin_s")


def row_id(split: str, index: int) -> str:
    """The id of a split's row."""
    return f"{split}-{index:06d}"


def with_twins(kinds: dict[str, str]) -> list[str]:
    """All config names, given each one's kind. Angles come with a VMD twin."""
    return [
        name + suffix
        for name, kind in kinds.items()
        for suffix in (("", "_vmd") if kind == "angles" else ("",))
    ]
