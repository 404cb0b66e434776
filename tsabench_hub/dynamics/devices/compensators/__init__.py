"""Static devices that supply reactive power."""
