name: weakened_trt
shape: weakened
measure: trt
