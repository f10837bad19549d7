"""The board's end of the link: `foodsat-onboard serve`."""
