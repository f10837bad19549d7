"""The report on a pass or a campaign: its tables, charts and player."""
