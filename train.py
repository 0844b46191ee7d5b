"""Fine-tune a reader: `python train.py model=bert mask=augmented_ffd`. See `--help`."""

from experiments.cli import train

if __name__ == "__main__":
    train()
