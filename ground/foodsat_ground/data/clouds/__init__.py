"""Reading cloud masks, their dates and the pictures that they belong to."""
