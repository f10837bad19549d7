"""The ground map: need from location, colour and night lights, with its standard deviation."""
