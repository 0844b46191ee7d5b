# @package _global_
# The gaze predictor of Li & Rudzicz (2021): RoBERTa and a linear head, trained on Provo and then on ZuCo.
defaults:
  - override /model: roberta
  - override /data: cmcl

predictor:
  lexical: false
  loss: squared
trainer:
  max_epochs: 5
