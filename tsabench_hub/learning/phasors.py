"""Physical quantities computed from a snapshot or a series, as torch layers that export to ONNX."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tsabench_hub.support.arrays import Array

_TYPICAL_REACTANCE_PU = 0.3  # Behind which a machine's voltage is steady, on its own base.
_MOST_DIRECTIONS = 24
_TIME_POLYNOMIALS = 4


def sees_whole_grid(graph: dict[str, Any]) -> bool:
    """Whether `x` has V and angle at every bus, then P and Q of every branch."""
    return len(graph["features"]["index"]) == 2 * sum(sizes(graph)[::2])


def sizes(graph: dict[str, Any]) -> list[int]:
    """How many features hold voltages, angles, P and Q."""
    buses, branches = len(graph["buses"]["number"]), len(graph["branches"]["name"])
    return [buses, buses, branches, branches]


def by_frame(x: Tensor) -> Tensor:
    """[row, frame, feature], from a snapshot or a series."""
    return x[:, None] if x.ndim == 2 else x.transpose(1, 2)


def incidence(buses: Array, count: int) -> Tensor:
    """[element, bus]: a one where each element stands."""
    return torch.eye(count)[buses]


def with_pmu_noise(x: Array, graph: dict[str, Any], vector_error: float, seed: int) -> Array:
    """`x` as PMUs with that total vector error would have measured it."""
    random, frames = np.random.default_rng(seed), x.reshape(*x.shape[:2], -1)
    magnitude, angle, p, q = np.split(frames, np.cumsum(sizes(graph))[:3], axis=1)

    def error(like: Array) -> Array:
        size, turn = random.random((2, *like.shape), np.float32)
        return 1 + vector_error * np.sqrt(size) * np.exp(2j * np.pi * turn)

    voltage = error(magnitude)
    power = (p + 1j * q) * voltage[:, graph["branches"]["from_bus"]] * error(p)
    parts = [magnitude * np.abs(voltage), angle + np.angle(voltage), power.real, power.imag]
    return np.concatenate(parts, axis=1, dtype=np.float32).reshape(x.shape)


class MachineView(nn.Module):
    """The grid as its machines see it, whichever line was faulted or opened.

    Branch flows give each bus's injection. At machines that gives the voltage behind a typical
    reactance, and so nearly the rotor angle. Elsewhere it gives the load's admittance. Open lines
    enter only through their effect on the admittances between machines.
    """

    ends: Tensor
    lines: Tensor
    at_machines: Tensor
    machines: Tensor
    loads: Tensor
    opening: Tensor
    over_time: Tensor

    def __init__(self, graph: dict[str, Any], x: Array) -> None:
        super().__init__()
        self.sizes = sizes(graph)
        branches, machines, buses = graph["branches"], graph["machines"], self.sizes[0]
        sites, site = np.unique(machines["bus"], return_inverse=True)
        reactance = _TYPICAL_REACTANCE_PU * graph["base_mva"] / np.bincount(site, machines["mva"])
        inertia = np.bincount(site, machines["h_s"] * machines["mva"])
        lines = [branches[key] for key in ("r_pu", "x_pu", "b_pu", "tap")]
        buffers = {
            "ends": torch.stack([incidence(branches[e], buses) for e in ("from_bus", "to_bus")]),
            "lines": np.array(lines),
            "at_machines": incidence(sites, buses).T,
            "machines": np.array([reactance, inertia / inertia.sum()]),
            "opening": _effect_of_opening(branches, sites, reactance, buses),
            "over_time": _time_basis(1 if x.ndim == 2 else x.shape[2]),
        }
        for name, values in buffers.items():
            self.register_buffer(name, torch.as_tensor(values).float().contiguous())
        active = self._injections(*by_frame(torch.tensor(x[:512])).split(self.sizes, 2))[0]
        drawing = np.flatnonzero(active.median(dim=0).values[0].abs() > 1e-3)
        self.register_buffer("loads", incidence(np.setdiff1d(drawing, sites), buses).T.contiguous())

    def _injections(self, v: Tensor, angle: Tensor, p: Tensor, q: Tensor) -> tuple[Tensor, ...]:
        """Each bus's P and Q, which branches are open, and how noisy the measurements are."""
        r, x, b, tap = self.lines
        closed = (p.abs() + q.abs() > 0).float()
        near, far = ((v @ self.ends[0].T / tap) ** 2).clamp(min=1e-4), (v @ self.ends[1].T) ** 2
        q_series = q + closed * near * b / 2
        current = (p * p + q_series * q_series) / near
        p_far, q_far = r * current - p, x * current - q_series - closed * far * b / 2
        misfit = closed * (near - 2 * (r * p + x * q_series) + (r * r + x * x) * current - far)
        noise = (misfit.abs().mean(dim=(1, 2)) * 1e3).clamp(max=1)[:, None]
        return (
            p @ self.ends[0] + p_far @ self.ends[1],
            q @ self.ends[0] + q_far @ self.ends[1],
            1 - closed,
            noise,
        )

    def forward(self, x: Tensor) -> Tensor:
        v, angle, *flows = by_frame(x).split(self.sizes, 2)
        p, q, opened, noise = self._injections(v, angle, *flows)
        v = v.clamp(min=0.02)
        loads = torch.cat([(p / v**2) @ self.loads, (q / v**2) @ self.loads], 2).mean(1)
        v, angle, p, q = (values @ self.at_machines for values in (v, angle, p, q))
        reactance, share = self.machines
        along, across = v + reactance * q / v, reactance * p / v
        rotor = angle + torch.atan(across / along.clamp(min=0.02))
        rotor = rotor - (rotor * share).sum(2, keepdim=True)
        behind = torch.sqrt(along * along + across * across)
        signals = [v, p, q, behind, rotor, behind * rotor.sin(), behind * rotor.cos()]
        moving = self.over_time @ torch.cat(signals, 2)
        return torch.cat([moving.flatten(1), loads, opened[:, -1] @ self.opening, noise], 1)


def _time_basis(frames: int) -> Array:
    """Keeps the frame before the fault, and the level, slope and bends of those after clearing."""
    if frames == 1:
        return np.ones((1, 1))
    degree = min(_TIME_POLYNOMIALS, frames - 1) - 1
    fit = np.linalg.pinv(np.polynomial.legendre.legvander(np.linspace(-1, 1, frames - 1), degree))
    return np.block([[1, np.zeros((1, frames - 1))], [np.zeros((degree + 1, 1)), fit]])


def _effect_of_opening(
    branches: dict[str, Array], sites: Array, reactance: Array, buses: int
) -> Array:
    """[branch, direction]: how opening it changes the coupling of machines, by main directions."""
    across = np.eye(buses)[branches["from_bus"]] - np.eye(buses)[branches["to_bus"]]
    matrix = across.T @ (across / branches["x_pu"][:, None])
    matrix[sites, sites] += 1 / reactance
    impedance = np.linalg.inv(matrix)
    # Opening a branch is a rank-one change. One that splits the grid has no such remainder.
    remainder = branches["x_pu"] - np.einsum("ki,ij,kj->k", across, impedance, across)
    reach = across @ impedance[:, sites] / np.sqrt(reactance)
    reach = reach / np.sqrt(np.where(remainder > 1e-9, remainder, math.inf))[:, None]
    overlap = (reach @ reach.T) ** 2
    strength, directions = np.linalg.eigh(overlap)
    main = directions[:, -_MOST_DIRECTIONS:] * np.sqrt(strength[-_MOST_DIRECTIONS:].clip(min=0))
    return np.hstack([reach**2, main]) if len(sites) <= _MOST_DIRECTIONS else main
