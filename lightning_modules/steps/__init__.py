"""Ways to carry out a training step faster. None changes what it computes."""
