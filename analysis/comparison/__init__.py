"""Did gaze help? Finished runs in; tables, intervals and a verdict out."""
