"""Cloud models: fitted to history, and drawn from."""
