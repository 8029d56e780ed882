"""The scanner model on phantoms."""

import numpy as np
import pytest

from uxpr_gpu.simulate import Scanner
from uxpr_gpu.simulate.canvas import Canvas
from uxpr_gpu.simulate.scanner import scan_canvas
from uxpr_gpu.simulate.settings import Grid
from uxpr_gpu.simulate.streaks import _back_project, _project, _ramp_filter

WATER = np.s_[:, 75:95, 50:78]


def scan_phantom(rods=False, side=128, **settings):
    """A drum of water, with or without a steel rod on either side of its axis."""
    canvas = Canvas.blank(Grid((6, side, side), (2.0, 256 / side, 256 / side)))
    y, x = (np.indices((side, side)) - (side - 1) / 2) * 256 / side
    canvas.density[:, np.hypot(y, x) < 100] = 1000
    steel = rods & (np.hypot(y, np.abs(x) - 50) < 8)
    canvas.density[:, steel], canvas.heavy[:, steel] = 20000, 18500
    return scan_canvas(canvas, Scanner(**settings), np.random.default_rng(0)).astype(float)


def test_filtered_back_projection_recovers_the_image():
    image = np.zeros((64, 64, 3), np.float32)
    image[14:30, 24:52] = 1, 2, 0
    angles = np.linspace(0, np.pi, 90, endpoint=False)
    rebuilt = _back_project(_ramp_filter(_project(image, angles)), angles, 64) * np.pi / 90
    assert rebuilt[18:26, 28:48] == pytest.approx(image[18:26, 28:48], abs=0.05)
    assert np.abs(rebuilt[36:50, 20:44]).max() < 0.08


def test_water_reads_near_0_and_steel_saturates():
    assert scan_phantom()[WATER].mean() == pytest.approx(0, abs=40)
    hu = scan_phantom(rods=True)
    assert (hu.min(), hu.max()) == (-1024, 3071)


def test_drift_scales_density():
    usual, drifted = (scan_phantom(drift=drift)[WATER].mean() for drift in (0, 0.03))
    assert drifted - usual == pytest.approx(30, abs=1.5)


def test_noise_is_correlated_and_follows_its_setting():
    usual, doubled = scan_phantom()[WATER], scan_phantom(noise=2)[WATER]
    assert doubled.std() / usual.std() == pytest.approx(2, abs=0.05)
    assert np.corrcoef(usual[..., 1:].ravel(), usual[..., :-1].ravel())[0, 1] > 0.1


@pytest.mark.parametrize("side", [128, 259])
def test_a_dark_streak_joins_two_pieces_of_steel(side):
    between = np.s_[:, side // 2, side // 2]
    clean, streaked = (scan_phantom(True, side, noise=0, streaks=streaks) for streaks in (0, 1))
    assert streaked[between].mean() < clean[between].mean() - 100


def test_blur_widens_an_edge():
    rows = (scan_phantom(noise=0, streaks=0, blur=blur)[3, 64] for blur in (0, 1, 3))
    sharp, usual, soft = (((row > -980) & (row < -60)).sum() for row in rows)
    assert 0 == sharp < usual < soft
