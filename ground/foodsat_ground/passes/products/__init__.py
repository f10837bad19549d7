"""A plan of passes on an orbit, as people use it: layers for a GIS, attitude files, chances and a report."""
