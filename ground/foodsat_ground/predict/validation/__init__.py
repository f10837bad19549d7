"""Spatial cross-validation: folds, scores and the error model."""
