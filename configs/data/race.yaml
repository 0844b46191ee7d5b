# @package _global_
# RACE (Lai et al. 2017), or with data.train and data.val any multiple-choice questions.
data:
  name: race
  task: choice
max_length: 512
