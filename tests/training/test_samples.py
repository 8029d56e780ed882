from dataclasses import replace

from tests.toys import toy_bag
from uxpr_gpu.backends.choose import make_backend
from uxpr_gpu.config import load_config
from uxpr_gpu.labels.objects import Labelled
from uxpr_gpu.settings import Labelling
from uxpr_gpu.training.data.examples import make_example
from uxpr_gpu.training.data.samples import label_segments
from uxpr_gpu.training.repack.learned import LearnedTrainer
from uxpr_gpu.training.repack.linked import LinkedTrainer

cpu, SETTINGS = make_backend("cpu"), load_config("ci").settings


def test_a_segment_is_within_a_device_only_if_most_of_it_is():
    scan, labels = toy_bag(0, 1)
    labels[scan.hu < 2000] = 0  # Only the core is labelled.
    example = make_example(cpu, scan, labels, [Labelled(1, "phone", True)], SETTINGS)
    within = label_segments(example, SETTINGS)
    touching = label_segments(example, replace(SETTINGS, labels=Labelling()))
    assert example.segments.voxels[within.target > 0].max() == 125
    assert example.segments.voxels[touching.target > 0].max() == 8 * 8 * 9
    linked = replace(within, **LinkedTrainer.table_columns(example))
    assert example.segments.voxels[linked.object_id > 0].max() == 125
    assert LearnedTrainer.table_columns(example)["box_iou"].max() == 1
