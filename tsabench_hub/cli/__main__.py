"""Runs the command line as `python -m tsabench_hub.cli`."""

from tsabench_hub.cli.main import main

main(prog_name="tsabench")
