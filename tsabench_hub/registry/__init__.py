"""The catalogue, builds, the store, manifests, cards and loading."""
