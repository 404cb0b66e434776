"""Scoring beside scikit-learn, and a large leaderboard: `python -m benchmarks.scoring`."""

import tempfile
from pathlib import Path

import numpy as np
from sklearn.metrics import balanced_accuracy_score
from threadpoolctl import threadpool_limits

import tsabench_hub as tsa
from benchmarks.commands import command_s
from benchmarks.peers import report, seconds
from tsabench_hub.registry.locator import locate
from tsabench_hub.scoring.answers import Answers, read_answers
from tsabench_hub.scoring.bootstrap import DRAWS, interval
from tsabench_hub.scoring.scores import score_task
from tsabench_hub.userdata.writer import write_csv

DATASET, ENTRIES = "tsa-ieee39", 500


def with_scikit_learn(p: np.ndarray, answers: Answers) -> tuple[float, float]:
    """The same interval, by a loop over draws of whole groups."""
    random, replicates = np.random.default_rng(0), np.zeros(DRAWS)
    for rows in answers.splits.values():
        labels, called = answers.columns["label"][rows], p[rows] >= 0.5
        members = np.arange(len(labels)).reshape(len(set(answers.columns["group"][rows])), -1)
        for draw in range(DRAWS):
            picked = members[random.integers(len(members), size=len(members))].ravel()
            replicates[draw] += balanced_accuracy_score(labels[picked], called[picked])
    return interval(replicates / len(answers.splits))


def main() -> None:
    """Predictions of a made-up model, on the flagship's 24,000 test rows."""
    answers, random = read_answers(locate(DATASET), "snapshot"), np.random.default_rng(0)
    status = answers.tasks["status"]
    ids, margin_s = answers.columns["id"], answers.columns["margin_s"]
    p = (0.5 - margin_s + random.normal(0, 0.02, len(ids))).clip(0, 1)
    found: list[tuple[float, float]] = []
    with threadpool_limits(1):
        theirs_s = seconds(lambda: found.append(with_scikit_learn(p, answers)))
        ours_s = float(
            np.median([seconds(lambda: score_task(status, p, answers)) for _ in range(5)])
        )
    ours = score_task(status, p, answers)
    assert ours is not None
    assert np.allclose(found[0], ours.interval, atol=0.001)
    report("All status metrics with 1,000 draws", ours_s, "scikit-learn", theirs_s, 50)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_csv(folder / "p.csv", {"id": ids, "p_unstable": p})
        result = tsa.score(folder / "p.csv", DATASET)
        for k in range(ENTRIES):
            noisier = (p + random.normal(0, 0.05 * k / ENTRIES, len(p))).clip(0, 1)
            submission = result.submission.model_copy(
                update={"kind": "onnx", "latency_ms": 10 ** random.uniform(-2, 1)}
            )
            changes = {
                "submission": submission,
                "tasks": {"status": score_task(status, noisier, answers)},
            }
            result.named(f"entry {k}").model_copy(update=changes).save(
                folder / "results" / f"{k}.json"
            )
        took = command_s(["leaderboard", "--results", folder / "results", "--out", folder / "site"])
        print(f"A leaderboard of {ENTRIES} entries: {took:.1f} s")


if __name__ == "__main__":
    main()
