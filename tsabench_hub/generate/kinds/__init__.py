"""The kinds of dataset: transient stability, small-signal stability, and drawn states."""
