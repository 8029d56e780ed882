"""The trainer of each repack method."""

from uxpr_gpu.repack.findings import Repacker
from uxpr_gpu.repack.learned.method import Learned
from uxpr_gpu.repack.linked.method import Linked
from uxpr_gpu.repack.votes import Votes
from uxpr_gpu.training.repack.base import RepackTrainer, VotesTrainer
from uxpr_gpu.training.repack.learned import LearnedTrainer
from uxpr_gpu.training.repack.linked import LinkedTrainer

TRAINERS: dict[type[Repacker], type[RepackTrainer]] = {
    Votes: VotesTrainer,
    Learned: LearnedTrainer,
    Linked: LinkedTrainer,
}
