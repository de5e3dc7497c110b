"""Jobs over stored history: ground truth, training, backtests and the simulated race."""
