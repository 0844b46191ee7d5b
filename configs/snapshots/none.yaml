count: 0
