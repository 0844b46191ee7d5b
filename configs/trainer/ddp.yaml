strategy: ddp
devices: auto
