"""Tasks, metrics, submissions, results and ranking."""
