# @package _global_
# Zhang & Hollenstein (2024), Task 1: measured gaze. With -m, Tables 2 and 3.
# The released data has no first-fixation durations, so the grid has no FFD masks.
defaults:
  - override /data: gaze_qa
  - override /snapshots: none

mask:
  formula: released
trainer:
  max_steps: 6250
sweep:
  grid:
    model: bert,albert
    mask: none,standard_trt,weakened_trt,augmented_trt
    seed: 0,1,2,3,4
