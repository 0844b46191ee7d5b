# @package _global_
# Zhang & Hollenstein (2024), Task 2: predicted gaze on SQuAD. With -m, Tables 4 and 5.
# First train the predictor with experiment=li_rudzicz, and give its folder as gaze.checkpoint.
defaults:
  - override /data: squad
  - override /gaze: roberta
  - override /snapshots: none

mask:
  formula: released
trainer:
  max_steps: 6250
sweep:
  grid:
    model: bert,albert
    mask: none,standard_ffd,weakened_ffd,augmented_ffd,standard_trt,weakened_trt,augmented_trt
    seed: 0,1,2,3,4
