"""Files of the Demographic and Health Surveys, as downloaded, and their sums by cluster."""
