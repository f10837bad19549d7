"""Tables as people save them: delimited text, workbooks and features, with their columns and numbers."""
