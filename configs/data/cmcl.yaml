# @package _global_
# A gaze predictor, on the CMCL 2021 data (Hollenstein et al. 2021) or any word table.
data:
  name: cmcl
  task: gaze
batch_size: 16
lr: 5e-5
warmup: 10
trainer:
  max_epochs: 2
