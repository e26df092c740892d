"""Parameter recovery, calibration and model recovery, from fits to simulated experiments."""
