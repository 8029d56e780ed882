"""Materials as two attenuation coefficients at 80 keV: Compton scatter, and the remainder."""

from typing import NamedTuple

# Approximate mass attenuation at 80 keV in cm2/g, and electrons per nucleon.
ELEMENTS = {
    "H": (0.309, 0.992), "Li": (0.136, 0.432), "C": (0.161, 0.5), "O": (0.168, 0.5),
    "Na": (0.180, 0.478), "Al": (0.202, 0.482), "Si": (0.223, 0.498), "Cl": (0.270, 0.48),
    "K": (0.325, 0.486), "Ca": (0.366, 0.499), "Ti": (0.405, 0.46), "Mn": (0.531, 0.455),
    "Fe": (0.595, 0.466), "Co": (0.641, 0.458), "Ni": (0.731, 0.477), "Cu": (0.763, 0.456),
    "Zn": (0.836, 0.459), "Br": (1.29, 0.438), "Sr": (1.57, 0.434), "Sn": (3.03, 0.421),
    "Ba": (3.96, 0.408), "La": (4.18, 0.41), "Nd": (5.0, 0.416), "W": (7.81, 0.403),
}  # fmt: skip
KLEIN_NISHINA_CM2_PER_MOLE = 0.311


class Material(NamedTuple):
    compton_per_mm: float
    photoelectric_per_mm: float  # includes coherent scatter, which also falls steeply with energy


def mix(density: float, **mass: float) -> Material:
    """Make a material from its density in g/cm3 and its elements' shares by mass."""
    scale = density / sum(mass.values()) / 10
    total = sum(ELEMENTS[name][0] * share for name, share in mass.items())
    electrons = sum(ELEMENTS[name][1] * share for name, share in mass.items())
    compton = KLEIN_NISHINA_CM2_PER_MOLE * electrons
    return Material(compton * scale, (total - compton) * scale)


def organic(density: float) -> Material:
    """Fibre, paper, wood or food."""
    return mix(density, C=48, H=7, O=45)


AIR = Material(0.0, 0.0)
WATER = mix(1.0, H=11.2, O=88.8)
ALCOHOL = mix(0.83, C=44, H=13, O=43)
ABS = mix(1.07, C=88, H=8, O=4)
POLYCARBONATE = mix(1.2, C=76, H=5, O=19)
POLYPROPYLENE = mix(0.91, C=86, H=14)
PVC = mix(1.35, C=45, H=6, Cl=42, Ca=7)
RUBBER = mix(1.2, C=75, H=8, O=6, Si=8, Zn=3)
SILICONE = mix(1.15, Si=38, C=32, O=22, H=8)
FOAM = organic(0.07)
LEATHER = organic(0.85)
PAPER = mix(0.85, C=38, H=5, O=50, Ca=7)
GLASS = mix(2.5, O=47, Si=34, Na=10, Ca=9)
OPTICAL_GLASS = mix(3.2, O=38, Si=30, Ba=20, Na=6, Zn=6)
CERAMIC = mix(2.3, O=50, Si=31, Al=14, K=4, Fe=1)
MICA = mix(2.2, O=48, Si=22, Al=20, K=10)
ALUMINIUM = mix(2.7, Al=98, Cu=1, Si=1)
STEEL = mix(7.85, Fe=1)
BRASS = mix(8.5, Cu=63, Zn=37)
COPPER = mix(8.96, Cu=1)
ZAMAK = mix(6.6, Zn=96, Al=4)
TUNGSTEN = mix(17.5, W=93, Ni=7)
SOLDER = mix(7.4, Sn=99, Cu=1)
FERRITE = mix(4.9, Fe=62, O=29, Sr=4, Mn=5)
NEODYMIUM = mix(7.5, Nd=30, Fe=70)
WINDING = mix(5.2, Cu=94, C=6)
LAMINATE = mix(1.9, O=38, Si=16, C=27, Ca=8, H=3, Br=8)
CHIP = mix(2.2, Si=45, O=36, C=9, Cu=10)
ELECTROLYTIC = mix(1.4, Al=45, C=22, O=29, H=4)
# Electrode layers repeat every 0.3 mm, so a winding is given as its average.
COBALT_ELECTRODES = mix(2.55, Co=23, Cu=10, Al=7, C=34, O=22, Li=3, H=1)
NICKEL_ELECTRODES = mix(2.5, Ni=18, Co=3, Mn=3, Cu=9, Al=5, C=36, O=22, Li=3, H=1)
HYDRIDE_ELECTRODES = mix(3.6, Ni=56, La=12, O=22, K=3, Co=5, H=2)
MANGANESE_DIOXIDE = mix(3.1, Mn=52, O=37, C=7, K=4)
ZINC_GEL = mix(2.9, Zn=68, O=21, K=9, H=2)
