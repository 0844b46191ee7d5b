"""How human-like is a model's attention? The analysis of Zou and Ding (2021), and the controls it needs."""
