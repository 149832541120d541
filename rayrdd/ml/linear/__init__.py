"""What the linear models share: losses, the optimiser, and the normal equations."""
