"""Route flights under clouds, beside the paper's policy and the bound."""
