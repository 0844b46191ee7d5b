# SQuAD v1.1 (Rajpurkar et al. 2016), or with data.train and data.val any span questions.
name: squad
task: span
