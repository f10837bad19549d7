"""The report, JUnit file and table of a trial on a board."""
