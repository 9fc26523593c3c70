"""Training a model to keep the notebook. Only `learner` and `merging` need PyTorch."""
