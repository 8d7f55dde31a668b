"""All hand-vectorised code: the inner loops of scoring Gaussians and of accumulating their statistics."""
