"""Device models, the batched integrator, the CCT search and modes."""
