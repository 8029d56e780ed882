from dataclasses import replace

import pytest

from tests.toys import toy_bag
from uxpr_gpu import screen_scan
from uxpr_gpu.config import load_config
from uxpr_gpu.labels.objects import Labelled
from uxpr_gpu.training import pretrain, tune
from uxpr_gpu.training.data import replay
from uxpr_gpu.training.network.fit import NetworkTraining
from uxpr_gpu.training.resources import Resources


def toy_instead(seed, index, *_):
    devices = index % 3
    things = [Labelled(i + 1, "phone" if i < devices else "book", i < devices) for i in range(4)]
    return *toy_bag(100 * seed + index, devices), things


def test_pretraining_resumes_and_gives_a_model_that_finds_devices(tmp_path, monkeypatch):
    for module in pretrain, replay:
        monkeypatch.setattr(module, "simulate_bag", toy_instead)
    monkeypatch.setattr(pretrain, "_STEPS_A_TURN", 10)
    for name, value in ("_REPLAYED_BAGS", 3), ("_COMPARED_BAGS", 1), ("_STEPS", (5, 5)):
        monkeypatch.setattr(tune, name, value)
    settings = load_config("ci").settings
    settings = replace(settings, labels=replace(settings.labels, coarse_copy_mm=None))
    counts, resources = pretrain.Series(4, 4, 18, 3), Resources("cpu", 1, tmp_path)
    learn, starts = NetworkTraining.learn, []

    def interrupted_once(training, *arguments):
        starts.append(training.optimiser.done)
        if len(starts) == 2:
            raise KeyboardInterrupt
        learn(training, *arguments)

    monkeypatch.setattr(NetworkTraining, "learn", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        pretrain.pretrain(settings, counts, resources)
    model = pretrain.pretrain(settings, counts, resources)
    assert starts[:5] == [0, 10, 10, 20, 0]
    assert (model.origin, model.has_whole_table) == ("29 simulated bags", False)
    found = [len(screen_scan(toy_bag(7, n)[0], model, device="cpu").devices) for n in range(3)]
    assert found == [0, 1, 2]
