"""The report pages: one design, self-contained and offline, in which users' text stays text."""
