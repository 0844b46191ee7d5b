name: albert/albert-base-v2
