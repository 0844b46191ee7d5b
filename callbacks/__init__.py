"""Lightning callbacks that watch training."""
