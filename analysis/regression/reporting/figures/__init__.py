"""The figures. Each is drawn from one table and nothing else, so its CSV file holds all that it shows."""
