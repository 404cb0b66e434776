"""Version numbers, fingerprints, verification and differences."""
