# @package _global_
# Zou & Ding (2021), Table S1.
defaults:
  - override /model: roberta
  - override /data: race

lr: 1e-5
batch_size: 16
warmup: 1200
trainer:
  max_steps: 21964
