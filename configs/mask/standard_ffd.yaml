name: standard_ffd
shape: standard
measure: ffd
