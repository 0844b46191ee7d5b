# Every key, its default and its meaning start from schema/train.py, and are listed by `train.py --help`.
defaults:
  - train_schema
  - _self_
  - model: bert
  - data: sample
  - mask: none
  - gaze: auto
  - snapshots: exponential
  - trainer: default
  - logger: wandb
  - experiment: null
