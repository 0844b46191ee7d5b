"""The built-in gaze predictor: a small network on word length, frequency, position and neighbours."""
