"""Results, a JSON file each."""
