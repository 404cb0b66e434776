"""How long a build will take, from what its first shards take on this machine."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from tsabench_hub.registry.build.shards import Shard

_MOSTLY = 0.8
_ENOUGH_SHARE, _ENOUGH_SHARDS, _PATIENCE_S = 0.9, 2, 20


def interleaved(shards: Sequence[Shard]) -> list[Shard]:
    """An order in which the splits advance together, so that the first shards are a fair sample."""
    counts, seen, place = Counter(shard.split for shard in shards), Counter[str](), {}
    for shard in shards:
        place[shard] = (seen[shard.split] + 0.5) / counts[shard.split]
        seen[shard.split] += 1
    return sorted(shards, key=place.__getitem__)


class Forecast:
    """Times shards as they run side by side. Each split has its own cost for a group of rows."""

    def __init__(
        self, shards: Sequence[Shard], workers: int, clock: Callable[[], float] = time.perf_counter
    ) -> None:
        self._shards, self._workers, self._clock = shards, workers, clock
        self._began: dict[Shard, float] = {}
        self._ended: dict[Shard, float] = {}
        self._created = self._warm_since = clock()

    @contextmanager
    def timer(self, shard: Shard) -> Iterator[None]:
        """Time a shard, on any thread."""
        self._began[shard] = self._clock()
        yield
        self._ended[shard] = self._clock()

    def warmed_up(self) -> None:
        """Compilation and imports are over. They make earlier timings too long."""
        self._warm_since = self._clock()

    def _timings(self, since: float) -> dict[Shard, float]:
        """Seconds for each shard that ran mostly after that time."""
        return {
            shard: ended - self._began[shard]
            for shard, ended in self._ended.copy().items()
            if ended - since >= _MOSTLY * (ended - self._began[shard])
        }

    @property
    def is_ready(self) -> bool:
        """Whether nearly all rows are of splits that have been timed, or it is time to say."""
        warm, waited_s = self._timings(self._warm_since), self._clock() - self._created
        splits = {shard.split for shard in warm}
        share = sum(shard.split in splits for shard in self._shards) / len(self._shards)
        enough = len(warm) >= _ENOUGH_SHARDS and (share >= _ENOUGH_SHARE or waited_s > _PATIENCE_S)
        return enough or waited_s > 3 * _PATIENCE_S or len(self._ended) == len(self._shards)

    def simulation_left_s(self) -> float:
        """Once a shard has ended. A split that has not been timed counts as an average one."""
        timings = self._timings(self._warm_since) or self._timings(self._created)
        seconds, groups = defaultdict[str, float](float), Counter[str]()
        for shard, took in timings.items():
            seconds[shard.split] += took
            groups[shard.split] += len(shard.groups)
        average, now = sum(seconds.values()) / groups.total(), self._clock()
        cost = {split: seconds[split] / groups[split] for split in seconds}
        left = [
            max(len(s.groups) * cost.get(s.split, average) - (now - self._began.get(s, now)), 0)
            for s in self._shards
            if s not in self._ended
        ]
        return max([sum(left) / self._workers, *left])
