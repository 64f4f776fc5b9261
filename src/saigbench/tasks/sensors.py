"""Six sensors over drifting noise. Each records one event, in one of five shapes."""

from typing import Literal

import numpy as np

from saigbench.core.arrays import Bools, Floats
from saigbench.core.layout import Layout
from saigbench.core.seeds import uniform_rows
from saigbench.core.series_form import SeriesForm
from saigbench.core.task import Batch, Split, Training
from saigbench.tasks.noise import interpolation
from saigbench.tasks.secret import CLASSES, VARIANTS, RuleSeed, SecretRule, SecretTask

_CHANNELS, _STEPS, _EVENT_STEPS = 6, 128, 24
_DRIFT_KNOTS, _DRIFT, _JITTER = 5, 0.5, 0.2


def _shapes() -> Floats:
    """A peak, a dip, a rise and fall, a fall and rise, and a vibration, all of equal energy."""
    phase = np.pi * (np.arange(_EVENT_STEPS) + 0.5) / _EVENT_STEPS
    peak, wave = np.sin(phase) ** 2, np.sin(2 * phase)
    shapes = np.stack([peak, -peak, wave, -wave, np.sin(phase) * np.sin(6 * phase)])
    return np.asarray(shapes / np.sqrt(np.mean(shapes**2, axis=1, keepdims=True)))


_SHAPES = _shapes()


class Sensors(SecretTask):
    components = tuple(f"sensor-{number + 1}" for number in range(_CHANNELS))
    layout = Layout("series", (_CHANNELS, _STEPS), series=SeriesForm(components))
    classes = CLASSES
    training = Training("lstm", graded=True, scenes=70_000)
    secret: SecretRule

    def __init__(self, *, rule: Literal["secret"] = "secret", rule_seed: RuleSeed = 0) -> None:
        self.secret = SecretRule(rule_seed, _CHANNELS)

    def draw(self, start: int, count: int, seed: int, split: Split) -> Batch:
        width = _CHANNELS * (3 + _DRIFT_KNOTS + _STEPS)
        uniforms = uniform_rows(start, count, width, "sensors", split, seed)
        shape, time, height, knots, jitter = np.split(
            uniforms.reshape(count, _CHANNELS, -1), [1, 2, 3, 3 + _DRIFT_KNOTS], axis=2
        )
        drift = (2 * knots - 1) @ interpolation(_DRIFT_KNOTS, _STEPS)
        noise = (_DRIFT * drift + _JITTER * (2 * jitter - 1)).astype(np.float32)
        variants = (shape[:, :, 0] * VARIANTS).astype(np.int64)
        steps = (time * (_STEPS - _EVENT_STEPS + 1)).astype(np.int64) + np.arange(_EVENT_STEPS)
        events, during = np.zeros_like(noise), np.zeros(noise.shape, bool)
        np.put_along_axis(events, steps, (0.8 + 0.4 * height) * _SHAPES[variants], axis=2)
        np.put_along_axis(during, steps, True, axis=2)

        def render(keep: Bools, draw: int) -> Floats:
            return np.where(keep[:, :, None], noise + events, noise)

        return Batch(
            noise + events,
            self.secret.labels(variants),
            during[:, None] & np.eye(_CHANNELS, dtype=bool)[:, :, None],
            render,
            posterior=lambda keep: self.secret.posterior(variants, keep),
        )
