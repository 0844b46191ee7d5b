name: weakened_ffd
shape: weakened
measure: ffd
