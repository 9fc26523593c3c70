"""Training a model to keep the notebook. Only `learner` and `serving` need PyTorch."""
