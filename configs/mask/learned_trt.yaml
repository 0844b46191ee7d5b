name: learned_trt
shape: learned
measure: trt
