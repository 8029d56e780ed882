"""The experiments' names, which the command line needs before anything heavy is imported."""

#: Those of the paper.
USUAL = (
    "objects",
    "objects-five",
    "packed",
    "packed-five",
    "segments",
    "unseen-objects",
    "flattened",
)
EXPERIMENTS = (*USUAL, "unseen-devices")
#: The others take the labelled objects as their cases, and so need masks.
OF_SEGMENTS = ("segments", "unseen-devices")
