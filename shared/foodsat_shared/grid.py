"""The sizes and levels of tiles and cells."""

TILE_PX = 12

# A cell's cloud and need fly as levels: 0 to LEVEL_ONE is 0 to 1.
LEVEL_ONE = 254
UNKNOWN = 255
