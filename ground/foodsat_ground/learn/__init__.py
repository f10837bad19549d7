"""Training and scoring of networks and the other predictors."""
