"""The trainer of each repack method."""

from uxpr_gpu.repack.findings import Repacker
from uxpr_gpu.repack.learned.method import Learned
from uxpr_gpu.repack.linked.method import Linked
from uxpr_gpu.repack.votes import Votes
from uxpr_gpu.training.learned import LearnedTrainer
from uxpr_gpu.training.linked import LinkedTrainer
from uxpr_gpu.training.trainer import RepackTrainer, VotesTrainer

TRAINERS: dict[type[Repacker], type[RepackTrainer]] = {
    Votes: VotesTrainer,
    Learned: LearnedTrainer,
    Linked: LinkedTrainer,
}
