"""Features, regression, statistics, figures and reports: arrays and tables in, no torch."""
