# No bias: a loss pulls CLS attention toward gaze, so none is needed at test time.
name: auxiliary_trt
measure: trt
auxiliary: 1.0
