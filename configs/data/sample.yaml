# @package _global_
# Model-written, to try things out. So little data needs a higher rate and more passes.
data:
  name: sample
  task: span
lr: 5e-5
trainer:
  max_epochs: 3
