name: augmented_trt
shape: augmented
measure: trt
