import heapq
import re

import pytest
from support import SPARE, cli, write_recipe

from tsabench_hub.registry.build.forecast import Forecast, interleaved
from tsabench_hub.registry.build.shards import Shard

COSTS_S = {"train": 1.0, "test": 1.2, "test_boundary": 4.0}


def shards_of(counts):
    return [
        Shard(split, range(64 * k, 64 * (k + 1)))
        for split, count in zip(COSTS_S, counts, strict=True)
        for k in range(count)
    ]


def test_any_first_part_of_the_shards_holds_each_split_in_proportion():
    order = interleaved(shards := shards_of((60, 20, 20)))
    assert sorted(order, key=shards.index) == shards
    assert [sum(s.split == split for s in order[:10]) for split in COSTS_S] == [6, 2, 2]


@pytest.mark.parametrize("workers", [1, 2, 8])
@pytest.mark.parametrize("counts", [(94, 16, 16), (200, 30, 100)])
def test_the_forecast_allows_for_compilation_and_for_a_costly_split(counts, workers):
    """Against a queue that is played through on a clock of its own."""
    now, running, told = [0.0], [], None
    waiting = interleaved(shards_of(counts))
    forecast = Forecast(list(waiting), workers, lambda: now[0])
    while waiting or running:
        while waiting and len(running) < workers:
            (timer := forecast.timer(shard := waiting.pop(0))).__enter__()
            heapq.heappush(running, (max(now[0], 9) + COSTS_S[shard.split], id(timer), timer))
        first = now[0] == 0
        now[0], _, timer = heapq.heappop(running)
        timer.__exit__(None, None, None)
        if first:
            forecast.warmed_up()
        if not told and forecast.is_ready:
            told = now[0], forecast.simulation_left_s()
    assert told[0] < min(25, now[0] - 5)
    assert told[1] == pytest.approx(now[0] - told[0], rel=0.3)


def test_a_build_says_once_how_long_it_will_take(tmp_path):
    said = cli("build", write_recipe(tmp_path, text=SPARE), "--store", tmp_path).stderr
    assert len(re.findall(r"Expect about [\d.]+ (s|min) more\.", said)) == 1
    assert not list(tmp_path.rglob("*.partial"))
