# @package _global_
# Any table of texts and their labels: data.path=FILE data.label=COLUMN.
data:
  name: classification
  task: classification
  label: label
batch_size: 16
lr: 5e-5
trainer:
  max_epochs: 3
