"""The figures. Each is drawn and captioned from one table, so its CSV file holds all that it shows."""
