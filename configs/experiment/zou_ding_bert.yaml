# @package _global_
# Zou & Ding (2021), Table S1.
defaults:
  - override /model: bert
  - override /data: race

lr: 1e-5
batch_size: 16
warmup: 0
trainer:
  max_steps: 27455
