"""The repack methods, by their names in a config."""

from uxpr_gpu.repack.findings import Repacker
from uxpr_gpu.repack.learned.method import Learned
from uxpr_gpu.repack.linked.method import Linked
from uxpr_gpu.repack.votes import Votes
from uxpr_gpu.settings import Settings

METHODS: dict[str, type[Repacker]] = {"votes": Votes, "learned": Learned, "linked": Linked}


def method_of(settings: Settings) -> type[Repacker]:
    return METHODS[settings.repack.method]
