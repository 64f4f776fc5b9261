"""The ground truth of a batch, and the Problem that a run makes of a task's inputs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial

import numpy as np

from saigbench.core.arrays import Arrays, Bools, Floats, Inputs, Ints
from saigbench.core.layout import Layout
from saigbench.core.model import Predictor
from saigbench.core.problem import Background, Problem
from saigbench.core.seeds import digest, generator, small_seed
from saigbench.core.task import Batch, Task
from saigbench.core.truth import KINDS, Kind, Spread, Truth
from saigbench.modalities import Modality, modality_of
from saigbench.truth import shapley
from saigbench.truth.game import Game
from saigbench.truth.reference import Reference
from saigbench.truth.shapley import Effort

_AUDIT_RENDERS, _AUDIT_PARTS, _AUDIT_PAIRS = 1024, 64, 16
_AUDIT_WORK, _FEWEST_AUDITED = 2_500_000_000, 3
_KEPT_BY_DRAW = 300
WITH_OTHER_FILL = 20
"""So many inputs have their ground truth measured with another fill too, for the audit."""


def _shapley(game: Game, seed: int = 0, start: int = 0) -> tuple[Floats, Floats]:
    return Effort.usual(game.players, game.draws).values(game, seed, start)


def measure(
    model: Predictor, batch: Batch, kind: Kind, spread: Spread = "copy", column: int | None = None
) -> Truth:
    with model.in_use():
        game = Game(model, batch, None if column is None else np.full(len(batch), column))
        if kind == "shapley":
            values, errors = _shapley(game)
        else:
            drops = game.drops()
            values = drops.mean(axis=0)
            errors = drops.std(axis=0, ddof=min(1, len(drops) - 1)) / np.sqrt(len(drops))
    targets, shape = game.target.columns, batch.inputs.shape[1:]
    return Truth(targets, values, game.whole, errors, model.output, batch.masks, shape, spread)


@dataclass(frozen=True)
class Scenes:
    """A range of a task's test inputs. It is drawn where it is needed, on a worker too."""

    task: Task
    seed: int
    start: int
    count: int

    def draw(self, most: int | None = None) -> Batch:
        return self.task.draw(self.start, min(self.count, most or self.count), self.seed, "test")

    @cached_property
    def key(self) -> str:
        """Of the inputs, their masks and labels, each single removal, and some larger ones."""
        batch, players = self.draw(), len(self.task.components)
        mixed = generator("key").random((max(8, batch.draws), players)) < 0.5
        keeps = enumerate([*mixed, *~np.eye(players, dtype=bool)])
        renders = [digest(batch.render(keep, number % batch.draws)) for number, keep in keeps]
        arrays = batch.inputs, batch.labels, batch.masks, batch.measured
        task = self.task.layout, self.task.layout.cells and self.task.layout.cells.key
        return digest(*task, self.task.fingerprint(), self.seed, self.start, *arrays, renders)


def _audit_shapley(game: Game, scenes: Scenes) -> Floats:
    """Shapley values and errors for the audit alone: of fewer inputs, where they are expensive."""
    found = np.full((2, scenes.count, game.players), np.nan)
    exactly = 2**game.players * game.draws
    by_orders = 2 * game.players * shapley.whole_rounds(_AUDIT_PAIRS, game.draws)
    renders = exactly if exactly <= _AUDIT_RENDERS else by_orders
    audited = max(_FEWEST_AUDITED, _AUDIT_WORK // (renders * game.target.model.work)) - scenes.start
    if audited > 0 and game.players <= _AUDIT_PARTS:
        first = scenes.draw(audited)
        effort = Effort(0 if renders == exactly or game.players < 2 else _AUDIT_PAIRS)
        game = game.of_some(np.arange(len(first)), first)
        found[:, :audited] = effort.values(game, scenes.seed, scenes.start)
    return found


def _with_effort(game: Game, scenes: Scenes, effort: Effort) -> tuple[Floats, Floats]:
    """Shapley values under each draw, and their errors. Inputs that are left out have NaN."""
    values = np.full((game.draws, len(game.rows), game.players), np.nan)
    errors, rows = values[0].copy(), np.flatnonzero(effort.covers(scenes.start + game.rows))
    if len(rows):
        game = game if len(rows) == len(game.rows) else game.of_some(rows)
        values[:, rows], errors[rows] = effort.by_draw(game, scenes.seed, scenes.start)
    return values, errors


def _zero_filled(batch: Batch, modality: Modality) -> Bools:
    zeros = np.zeros_like(batch.inputs)
    filled = np.ones(len(batch), bool)
    for index, keep in enumerate(~np.eye(batch.masks.shape[1], dtype=bool)):
        same = batch.render(keep) == modality.hide(batch.inputs, batch.masks[:, index], zeros)
        filled &= same.reshape(len(batch), -1).all(axis=1)
        if not filled.any():
            break
    return filled


def _retest(game: Game, batch: Batch, scenes: Scenes, kind: Kind) -> Floats | None:
    """The ground truth with other background rows, where another seed draws other ones."""
    if batch.draws == 1:
        return None
    other = replace(scenes, seed=small_seed("retest", scenes.seed))
    again, nothing = other.draw(), np.zeros(game.players, bool)
    # A task that goes through all of its background rows has no others to offer.
    same_rows = all(
        np.array_equal(batch.render(nothing, d), again.render(nothing, d)) for d in (0, 1)
    )
    if same_rows or not np.array_equal(batch.inputs, again.inputs):
        return None
    game = Game(game.target.model, again, game.target.columns)
    if kind == "removal":
        return np.asarray(game.drops().mean(axis=0))
    return _shapley(game, other.seed, other.start)[0]


def _filled_drops(
    game: Game, batch: Batch, modality: Modality, fill: Callable[[int], Inputs], draws: int = 1
) -> Floats:
    """The drop in output when each part's mask is hidden with `fill(draw)`."""

    def render(keep: Bools, draw: int) -> Inputs:
        hidden = np.einsum("nk,nk...->n...", ~keep, batch.masks)
        return modality.hide(batch.inputs, hidden, fill(draw))

    occluded = replace(batch, renderer=render, draws=draws)
    return np.asarray(Game(game.target.model, occluded, game.target.columns).drops().mean(axis=0))


def _part_occlusion(game: Game, batch: Batch, layout: Layout, background: Background) -> Floats:
    modality = modality_of(layout)
    fill = lru_cache(1)(partial(modality.fill, batch.inputs, background))
    draws = len(background.rows) if layout.baseline == "background" else 1
    return _filled_drops(game, batch, modality, fill, draws)


def _other_removal(game: Game, batch: Batch, scenes: Scenes, modality: Modality) -> Arrays:
    count = WITH_OTHER_FILL - scenes.start
    if count <= 0 or (fill := modality.other_fill(batch.inputs[:count])) is None:
        return {}
    first = scenes.draw(count)
    game = game.of_some(np.arange(len(first)), first)
    return {"other_removal": _filled_drops(game, first, modality, lambda draw: fill)}


def _background_shift(game: Game, batch: Batch, modality: Modality) -> Floats:
    """Each input's parts, on the background of the input before it."""
    shifts, uncovered = np.full(len(batch), np.nan), modality.uncovered(batch.inputs, batch.masks)
    if uncovered.any():
        others = np.roll(batch.render(np.zeros(game.players, bool)), 1, axis=0)
        moved = modality.hide(batch.inputs, uncovered, others)
        rows = np.flatnonzero((moved != batch.inputs).reshape(len(batch), -1).any(axis=1))
        if len(rows):
            shifts[rows] = np.abs(game.target[rows](moved[rows]) - game.whole[rows])
    return shifts


def _for_controls(
    game: Game,
    batch: Batch,
    scenes: Scenes,
    background: Background,
    kind: Kind,
    reference: Reference,
) -> Arrays:
    def under_its_kind(values: Floats, blank: float) -> Floats:
        return np.stack(
            [values if each == kind else np.full(values.shape, blank) for each in KINDS]
        )

    targets, retest = game.target.columns, _retest(game, batch, scenes, kind)
    found = {
        "reference": under_its_kind(reference.sums[targets], 0),
        "reference_counts": under_its_kind(reference.counts[targets], 0),
        "occlusion": _part_occlusion(game, batch, scenes.task.layout, background),
        "background_shift": _background_shift(game, batch, modality_of(scenes.task.layout)),
    }
    if reference.maps.size:
        found["reference_map"] = under_its_kind(reference.mapped(targets, batch.masks), np.nan)
    return found | ({} if retest is None else {"retest": under_its_kind(retest, np.nan)})


def pose(
    model: Predictor,
    scenes: Scenes,
    background: Background,
    kind: Kind,
    columns: Ints | None = None,
    reference: Reference | None = None,
    effort: Effort | None = None,
) -> Problem:
    """Without a `reference`, nothing is measured for the controls alone. Without an `effort`,
    Shapley values that do not rank are measured as far as the audit needs them."""
    batch, layout = scenes.draw(), scenes.task.layout
    with model.in_use():
        game = Game(model, batch, columns)
        drops = game.drops()
        more: Arrays = {}
        both: Floats | tuple[Floats, Floats]
        if effort:
            by_draw, errors = _with_effort(game, scenes, effort)
            both = by_draw.mean(axis=0), errors
            if game.draws > 1 and scenes.start < _KEPT_BY_DRAW:
                more["by_draw"] = np.stack([drops, by_draw])[:, :, : _KEPT_BY_DRAW - scenes.start]
        elif kind == "shapley":
            both = _shapley(game, scenes.seed, scenes.start)
        else:
            both = _audit_shapley(game, scenes)
        modality = modality_of(layout)
        more |= _other_removal(game, batch, scenes, modality)
        if reference:
            more |= _for_controls(game, batch, scenes, background, kind, reference)
    halves = [drops[: max(1, len(drops) // 2)], drops[len(drops) // 2 :]]
    masks = batch.masks
    measured = np.broadcast_to(
        True if batch.measured is None else batch.measured, masks[:, 0].shape
    )
    if getattr(model.native, "reads_background", False):
        # The background has effects of its own on such a model, and no removal measures them.
        measured = measured & masks.any(axis=1)
    if modality.joint_channels and (masks == masks[:, :, :1]).all():
        masks, measured = masks[:, :, :1], measured[:, :1]
    return Problem(
        layout,
        background,
        samples=scenes.start + np.arange(len(batch)),
        inputs=batch.inputs,
        labels=batch.labels,
        targets=game.target.columns,
        outputs=game.whole,
        masks=masks,
        measured=measured,
        removal=drops.mean(axis=0),
        shapley=both[0],
        shapley_errors=both[1],
        halves=np.stack([half.mean(axis=0) for half in halves]),
        zero_filled=_zero_filled(batch, modality),
        **more,
    )
