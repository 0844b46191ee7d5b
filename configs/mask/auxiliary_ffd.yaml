# No bias: a loss pulls CLS attention toward gaze, so none is needed at test time.
name: auxiliary_ffd
measure: ffd
auxiliary: 1.0
