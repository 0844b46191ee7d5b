name: measured
