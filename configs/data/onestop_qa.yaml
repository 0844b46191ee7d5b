# @package _global_
# OneStopQA (Berzak et al. 2020).
data:
  name: onestop_qa
  task: choice
max_length: 512
