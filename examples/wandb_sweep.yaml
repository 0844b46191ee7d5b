# wandb sweep --project gazetune examples/wandb_sweep.yaml, then the `wandb agent` command that it prints.
program: train.py
method: grid
metric:
  name: val/exact_match
  goal: maximize
parameters:
  mask:
    values: [standard_trt, augmented_trt]
  mask.scale:
    values: [0.3, 1, 3]
  seed:
    values: [0, 1, 2]
command:
  - ${env}
  - python
  - ${program}
  - data=gaze_qa
  - snapshots=none
  - ${args_no_hyphens}
