"""The paper's two deep baselines, with whole bags held out. It needs the `deep` extra.

1. Does a bag hold a phone or a laptop? A pretrained ImageNet network turns the flattened bag into
   features, and the standard classifiers and an SVM learn from those.
2. Is an object electrical? A network of two 3D convolutions sees it scaled to 32 x 32 x 32.
"""

from dataclasses import replace

import numpy as np
import torch
from sklearn.calibration import CalibratedClassifierCV
from sklearn.svm import SVC
from torch import nn
from transformers import AutoModel

from study.paper import MEASURES
from study.tables import short, table
from study.workspace import Study
from uxpr_gpu.config import load_config
from uxpr_gpu.evaluation.dataset import flatten
from uxpr_gpu.labels.table import read_objects
from uxpr_gpu.predict.ensemble import Opinions
from uxpr_gpu.predict.fitting import EnsembleTrainer
from uxpr_gpu.predict.table import Probabilities, Table, bag_folds
from uxpr_gpu.predict.vote import VOTE, combine
from uxpr_gpu.settings import Predicting
from uxpr_gpu.simulate.pool import cut_objects
from uxpr_gpu.system.machine import usable_cores
from uxpr_gpu.system.progress import tracked
from uxpr_gpu.training.metrics import scores
from uxpr_gpu.unpack.levels import to_levels

SOUGHT = {"phone", "laptop"}
IMAGENET_MEAN, IMAGENET_DEVIATION = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
SIDE, FOLDS, EPOCHS = 32, 5, 10


def image_features(network: nn.Module, image: np.ndarray) -> np.ndarray:
    grey = nn.functional.interpolate(
        torch.tensor(image / 255).float()[None, None], 224, mode="area"
    )
    pixels = (grey - IMAGENET_MEAN[:, None, None]) / IMAGENET_DEVIATION[:, None, None]
    with torch.no_grad():
        return network(pixel_values=pixels).pooler_output.flatten().double().numpy()


def classify_images(train: Table, asked: np.ndarray, settings: Predicting) -> Opinions:
    ensemble, _ = EnsembleTrainer(2, settings, threads=usable_cores()).ensemble(train)
    opinions = {name: member.probabilities(asked) for name, member in ensemble.members.items()}
    opinions = combine(opinions, ensemble.weights)
    del opinions[VOTE]
    svm = CalibratedClassifierCV(SVC(kernel="linear"), cv=3, ensemble=False)
    return opinions | {"svm": svm.fit(train.features, train.target).predict_proba(asked)}


def cube(levels: np.ndarray) -> np.ndarray:
    box = torch.tensor(levels / 255).float()[None, None]
    return nn.functional.interpolate(box, SIDE, mode="area")[0].numpy()


def classify_cubes(train: Table, asked: np.ndarray, epochs: int) -> Probabilities:
    torch.manual_seed(0)
    network = nn.Sequential(
        *(nn.Conv3d(1, 16, 5, stride=2), nn.LeakyReLU()),
        *(nn.Conv3d(16, 32, 3), nn.LeakyReLU(), nn.MaxPool3d(2), nn.Flatten()),
        *(nn.Dropout(), nn.Linear(32 * 6**3, 128), nn.ReLU(), nn.Linear(128, 2)),
    )
    optimiser = torch.optim.Adam(network.parameters())
    cubes, target = torch.tensor(train.features), torch.tensor(train.target)
    for _ in range(epochs):
        for batch in torch.randperm(len(target)).split(32):
            optimiser.zero_grad()
            nn.functional.cross_entropy(network(cubes[batch]), target[batch]).backward()
            optimiser.step()
    with torch.no_grad():
        return network.eval()(torch.tensor(asked)).double().softmax(1).numpy()


def deep_baselines(study: Study) -> str:
    config, bags = load_config("experiments"), read_objects(study.bags("train"))
    network = AutoModel.from_pretrained(study.args.network, use_safetensors=True).eval()

    pictured, cut = [], []
    for bag in tracked(bags, "Reading", "bag", len(bags), show=True):
        scan, labels = bag.read(config.read)
        features = image_features(network, flatten(to_levels(scan.hu, config.unpack)))
        sought = any(device.name in SOUGHT for device in bag.devices)
        pictured.append(Table(features[None], np.array([int(sought)]), np.zeros(1, int)))
        cutouts = cut_objects(scan, labels, bag.objects)
        cubes = [cube(to_levels(c.volume(), config.unpack)) for c in cutouts]
        target = np.array([c.original.electrical for c in cutouts], int)
        cut.append(Table(np.float32(cubes).reshape(-1, 1, SIDE, SIDE, SIDE), target, 0 * target))

    standard = ("nearest_neighbour", "random_forest", "rotation_forest", "xgboost", "hesca")
    settings = replace(config.predict, classifiers=standard)
    experiments = {
        "ImageNet": (Table.join(pictured), lambda *split: classify_images(*split, settings)),
        "32³ objects": (
            Table.join(cut),
            lambda *split: {"network": classify_cubes(*split, EPOCHS)},
        ),
    }
    body = []
    for name, (cases, classify) in experiments.items():
        folds = bag_folds(cases, FOLDS, settings.seed)
        turns = tracked(np.unique(folds), name, "fold", len(np.unique(folds)), show=True)
        found = [classify(cases[folds != k], cases.features[folds == k]) for k in turns]
        target = cases.target[np.argsort(folds, kind="stable")]
        opinions = {who: np.concatenate([fold[who] for fold in found]) for who in found[0]}
        opinions["majority"] = np.tile(np.bincount(target) / len(target), (len(target), 1))
        for who, opinion in opinions.items():
            body.append([name, who, *(short(scores(target, opinion)[m], 3) for m in MEASURES)])
    return table(["Features", "Classifier", *MEASURES], body)
