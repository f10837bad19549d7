"""Every method of predicting need, scored on the same held-out places."""
