"""How every picture looks. The colours stay apart for the colour-blind."""

from typing import Any

INK = "#1c2430"
MUTED = "#5b6675"
RULE = "#d9dee5"
NO_DATA = "#e4e4e4"

# Okabe and Ito's palette.
BLUE = "#0072b2"
VERMILION = "#d55e00"
GREEN = "#009e73"
ORANGE = "#e69f00"
PURPLE = "#cc79a7"
SKY = "#56b4e9"
YELLOW = "#f0e442"
SERIES = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, INK)

NEED_COLOURS = "viridis"
PROBABILITY_COLOURS = "magma"
CLOUD_COLOURS = "Blues_r"
DIFFERENCE_COLOURS = "RdBu_r"

MATPLOTLIB: dict[Any, Any] = {
    "axes.prop_cycle": f"cycler(color={list(SERIES)})",
    "axes.axisbelow": True,
    "axes.edgecolor": MUTED,
    "axes.formatter.useoffset": False,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.7,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10.5,
    "axes.titleweight": "bold",
    "axes.titley": 1.0,  # placing a title automatically measures every tick label, several times over
    "figure.constrained_layout.hspace": 0.05,
    "figure.constrained_layout.wspace": 0.05,
    "figure.dpi": 120,
    "font.size": 9.5,
    "grid.color": RULE,
    "image.interpolation": "nearest",
    "legend.edgecolor": RULE,
    "legend.fontsize": 9,
    "legend.framealpha": 0.9,
    "lines.linewidth": 1.8,
    "savefig.dpi": "figure",
    "text.color": INK,
    "text.parse_math": False,  # a user's name with dollar signs stays text
    "xtick.color": MUTED,
    "ytick.color": MUTED,
}
