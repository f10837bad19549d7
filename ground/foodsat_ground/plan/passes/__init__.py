"""Planning the pass mission: what each cell is worth, and the table that the board flies by."""
