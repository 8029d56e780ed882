"""What things are made of. Densities are CT values with air at 0 and water at 1000."""

from typing import NamedTuple


class Material(NamedTuple):
    """Each thing draws one density between `low` and `high` for each of its materials."""

    low: float
    high: float
    mottle: float = 0.0  # how far the density varies from place to place, as a share of it
    grain_mm: float = 5.0  # the size of those variations, or of the folds of a cloth
    sheet_mm: float = 0.0  # above 0, it is crumpled cloth of this thickness with air between
    layers_per_mm: float = 0.0  # above 0, the cloth is folded flat


AIR = Material(0, 0)
FOAM = Material(25, 120, 0.1)
SOLE = Material(250, 700, 0.08)
FABRIC = Material(250, 600, 0.15)
KNIT = Material(220, 380, 0.6, 15, 1.8, 0.05)
FOLDED = Material(300, 550, 0.15, 22, 1.6, 0.25)
ROLLED = Material(250, 500, 0.2, 7, 2.0)
LEATHER = Material(750, 1100, 0.05)
PAPER = Material(650, 1100, 0.02)
GLOSSY_PAPER = Material(1200, 1600, 0.02)
WOOD = Material(450, 800, 0.1, 3)

PLASTIC = Material(900, 1350)
FILLED_PLASTIC = Material(1300, 1900)
RUBBER = Material(1050, 1700)
CARBON = Material(1200, 1700)

WATER = Material(980, 1080)
SPIRIT = Material(780, 960)
CREAM = Material(920, 1200)
PASTE = Material(1300, 2400)
WAX = Material(850, 1100)
POWDER = Material(600, 1700, 0.06, 3)
FOOD = Material(1000, 1400, 0.08, 6)
CRUMBS = Material(300, 800, 0.6, 4)

GLASS = Material(2500, 3200)
OPTICAL_GLASS = Material(3200, 12000)
CERAMIC = Material(2200, 3300, 0.03)
STONE = Material(2500, 4200, 0.12, 4)
ALUMINIUM = Material(2700, 3200)
MAGNESIUM = Material(1800, 2200)
# From 100 keV down to 70 keV, heavy metals nearly double.
STEEL = Material(17000, 32000)
ZINC = Material(20000, 38000)
COPPER = Material(24000, 44000)
BRASS = Material(23000, 42000)
TITANIUM = Material(8000, 12000)
MAGNET = Material(30000, 60000)
CHAIN = Material(4000, 9000, 0.4, 2)  # links, teeth or springs of steel, with the air between

BOARD = Material(2300, 6100, 0.3, 3)
CHIP = Material(2200, 4500)
SOLDER = Material(9000, 20000, 0.4, 2)
FERRITE = Material(9000, 16000)
WINDING = Material(11000, 22000)
LITHIUM = Material(3600, 5600, 0.03)
ALKALINE = Material(5200, 9300, 0.05)
HYDRIDE = Material(11000, 20000, 0.03)
ELECTROLYTE = Material(1500, 2200)
RIBS = Material(30, 300, 1.0, 3)  # the posts and webs inside a moulded case
MECHANISM = Material(500, 1300, 0.7, 3)  # gears, keys and ribs, with the air between
