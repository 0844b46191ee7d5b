# @package _global_
# The four-option questions of the model-written sample.
data:
  name: sample_choice
  task: choice
trainer:
  max_epochs: 3
