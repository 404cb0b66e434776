"""From a recipe to scenarios to simulated, annotated Arrow tables."""
