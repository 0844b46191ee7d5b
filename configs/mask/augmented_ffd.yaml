name: augmented_ffd
shape: augmented
measure: ffd
