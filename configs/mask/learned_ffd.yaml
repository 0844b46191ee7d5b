name: learned_ffd
shape: learned
measure: ffd
