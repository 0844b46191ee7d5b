# @package _global_
# Zou & Ding (2021), Table S1.
defaults:
  - override /model: albert
  - override /data: race

lr: 2e-5
batch_size: 32
warmup: 1000
trainer:
  max_steps: 12000
