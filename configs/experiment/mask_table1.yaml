# @package _global_
# Zhang & Hollenstein (2024), Table 1: the scale of the mask. Their 1e-4 is one logit.
# The paper does not say which mask it used; this takes standard TRT.
defaults:
  - override /model: albert
  - override /data: gaze_qa
  - override /mask: standard_trt
  - override /snapshots: none

mask:
  formula: released
trainer:
  max_steps: 6250
sweep:
  grid:
    mask.scale: 10000,1000,100,10,1,0.1
