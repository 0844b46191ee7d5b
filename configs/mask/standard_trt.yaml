name: standard_trt
shape: standard
measure: trt
