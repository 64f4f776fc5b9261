from itertools import product

import numpy as np
import pandas as pd
import pytest
import torch
from captum import attr
from sklearn.pipeline import make_pipeline
from torch import nn

import saigbench as sb
from saigbench.reviewing.rows import Given, RowOptions
from saigbench.reviewing.study import rows_of
from saigbench.tasks.own.dialect import Dialect

pytestmark = pytest.mark.filterwarnings("ignore::saigbench.SaigbenchWarning")
WINDOWS, FILLS = 3, ("background", "zero", "mean", "line")
LENGTHS = {"equal": [9] * 8, "unequal": [9, 7, 12, 7, 8, 13, 6, 9]}


def made(lengths="equal", channels=3):
    rng = np.random.default_rng(0)
    return [rng.normal(1, 1, (channels, length)) for length in LENGTHS[lengths]]


def weights(channels, length):
    return np.cos(np.add.outer(1.7 * np.arange(channels), 0.9 * np.arange(length)))


def arranged(x, axes):
    return {"NCT": x, "NTC": x.T, "NT": x[0]}[axes]


def restored(x, axes):
    return {"NCT": x, "NTC": x.T, "NT": x[None]}[axes]


def linear(axes):
    def model(given):
        return np.array([(x * weights(*x.shape)).sum() for x in (restored(g, axes) for g in given)])

    return model


class Linear(nn.Module):
    def __init__(self, axes):
        super().__init__()
        self.axes, self.gain = axes, nn.Parameter(torch.ones(()))

    def forward(self, x):
        x = x[:, None] if self.axes == "NT" else x.mT if self.axes == "NTC" else x
        return (x * torch.tensor(weights(*x.shape[1:]), dtype=x.dtype)).sum(dim=(1, 2)) * self.gain


def phases(x):
    """Before the first channel's peak, the peak, and after it. The last step is in no part."""
    return np.append(np.sign(np.arange(x.shape[1] - 1) - x[0, 1:-2].argmax() - 1) + 1, -1)


def masks_of(x, parts):
    channels, steps = np.indices(x.shape)
    window = steps * WINDOWS // x.shape[1]
    owners = {"channels": channels, "both": channels * WINDOWS + window}.get(parts, window)
    owners = np.broadcast_to(phases(x), x.shape) if parts == "function" else owners
    return [owners == each for each in range(owners.max() + 1)]


def line_across(x, mask):
    filled = x.copy()
    for channel, hidden in zip(filled, mask, strict=True):
        known = np.flatnonzero(~hidden) if not hidden.all() else [0, len(hidden) - 1]
        channel[:] = np.interp(range(len(hidden)), known, channel[known])
    return filled


def closed_form(x, background, parts, fill):
    """The weights, times what each part loses. For a linear model, the background is its mean."""
    length = x.shape[1]
    places = np.linspace(0, 1, length)
    resampled = [[np.interp(places, np.linspace(0, 1, len(c)), c) for c in b] for b in background]
    cosines = np.cos(np.pi * np.outer(np.arange(length), np.arange(length) + 0.5) / length)
    basis = cosines / np.linalg.norm(cosines, axis=1, keepdims=True)
    basis = basis.T if parts == "bands" else np.eye(length)
    found = []
    for mask in masks_of(x, parts):
        other = np.zeros_like(x) if fill == "zero" else np.mean(resampled, axis=0)
        other = line_across(x, mask | (parts == "bands")) if fill == "line" else other
        found.append(((weights(*x.shape) @ basis) * ((x - other) @ basis))[mask].sum())
    return found


def set_up(parts, fill, axes, lengths):
    series = made(lengths, 1 if axes == "NT" else 3)
    given = sb.series([arranged(x, axes) for x in series], axes=axes)
    expected = np.array([closed_form(x, series[4:], parts, fill) for x in series[:4]])
    parts = (lambda x: phases(restored(x, axes))) if parts == "function" else parts
    return given[:4], given[4:], {"parts": parts, "fill": fill, "windows": WINDOWS}, expected


def task_of(rows, background, model=None, **options):
    return rows_of(Given(model, rows, background, RowOptions(**options), 0, Dialect()))


def sums(result):
    return result._findings.boards[0].arrays("parts")


def reviewed(model, rows, background, explainers=("occlusion",), **options):
    return sb.review(model, rows, background, explainers, target="value", **options)


@pytest.mark.parametrize("parts", ["channels", "windows", "both", "bands", "function"])
@pytest.mark.parametrize("lengths", LENGTHS)
def test_a_linear_model_gets_its_closed_form(parts, lengths):
    for fill, axes in product(FILLS, ("NCT", "NTC", "NT")):
        if (parts, axes) != ("channels", "NT"):
            rows, background, options, expected = set_up(parts, fill, axes, lengths)
            batch = task_of(rows, background, **options).sample(4)
            for model in (linear(axes), Linear(axes)):
                found = sb.ground_truth(model, batch, target="value").values
                np.testing.assert_allclose(found, expected, atol=1e-5, err_msg=f"{fill} {axes}")


@pytest.mark.parametrize(
    ("parts", "fill", "axes", "lengths"),
    [
        ("both", "background", "NTC", "unequal"),
        ("bands", "mean", "NT", "unequal"),
        ("function", "line", "NCT", "unequal"),
        ("channels", "zero", "NTC", "equal"),
    ],
)
def test_explainers_take_the_parts_and_the_fill(parts, fill, axes, lengths):
    rows, background, options, expected = set_up(parts, fill, axes, lengths)
    names = ["occlusion", "lime", "kernel-shap", "deeplift", "integrated-gradients:steps=2"]
    explainers = dict(zip(names, names, strict=True)) | {"captum": attr.FeatureAblation}
    found = sums(reviewed(Linear(axes), rows, background, explainers, **options))
    for name in ("removal", *(f"by {each}" for each in explainers)):
        np.testing.assert_allclose(found[name], expected, atol=1e-3, err_msg=name)


def test_occlusion_of_channels_costs_a_row_per_channel_and_background_series():
    series = np.array(made())
    result = reviewed(linear("NCT"), series[:3], series[3:], parts="channels")
    assert result.costs.evaluations.item() == (3 + 1) * 5


def test_which_channel_and_when_are_answered_apart():
    series = np.random.default_rng(1).normal(size=(24, 3, 9))

    def shifted(axis):
        def explainer(model, inputs, targets):
            return np.roll(inputs * weights(3, 9), 1 if axis == 1 else 3, axis)

        return explainer

    explainers = {"knows when": shifted(1), "knows where": shifted(2)}
    result = reviewed(linear("NCT"), series, series, explainers, windows=3, fill="zero")
    means = result.summary.set_index(["explainer", "metric"])["mean"]
    assert means["knows when", "effect_fit_time"] == pytest.approx(1)
    assert means["knows where", "effect_fit_channels"] == pytest.approx(1)
    assert means["knows when", "effect_fit_channels"] == pytest.approx(-0.5, abs=1e-6)
    assert "Asked which channel: knows where scores 1.00" in str(result)
    assert "Asked when: knows when scores 1.00" in str(result)
    assert "fill=zero" in result.verdicts.verdict.item()


@pytest.mark.parametrize(
    ("lengths", "dtype"), [("equal", "int16"), ("equal", "float32"), ("unequal", "float64")]
)
def test_model_and_explainer_get_what_the_user_gave(lengths, dtype):
    series, seen = [(50 * x.T).astype(dtype) for x in made(lengths)], set()

    def model(given):
        seen.update((type(given), x.dtype.name, x.shape[1]) for x in given)
        return linear("NTC")(given)

    def exact(model, inputs, targets, background):
        model(inputs), model(background)
        return [x * weights(*x.T.shape).T for x in inputs]

    rows = sb.series(series, axes="NTC")
    found = sums(reviewed(model, rows[:4], series[4:], [exact], fill="zero", windows=3))
    assert seen == {(list if lengths == "unequal" else np.ndarray, dtype, 3)}
    np.testing.assert_allclose(found["by exact"], found["removal"], atol=1e-3)


def test_a_square_answer_is_read_in_the_users_axes():
    rows = sb.series(np.random.default_rng(2).normal(size=(5, 3, 3)), axes="NTC")
    exact = {"it": lambda model, inputs, targets: inputs * weights(3, 3).T}
    found = sums(reviewed(linear("NTC"), rows, rows, exact, fill="zero"))
    np.testing.assert_allclose(found["by it"], found["removal"], atol=1e-9)


def test_gaps_stay_gaps_and_never_spread():
    series = np.array(made())
    series[::2, 1, -3:] = series[5, 0, 2] = np.nan

    def model(x):
        return np.nansum(x * weights(3, 9), axis=(1, 2))

    found = sums(reviewed(model, series[:4], series[4:], parts="channels"))
    zeroed = np.nan_to_num(series)
    expected = ((zeroed[:4] - zeroed[4:].mean(axis=0)) * weights(3, 9)).sum(axis=2)
    np.testing.assert_allclose([found["removal"], found["by occlusion"]], [expected] * 2)


def test_large_offsets_keep_their_digits():
    series = np.array(made())
    series[:, 2] += 4e9
    batch = task_of(series[:4], series[4:], parts="channels").sample(4)
    truth = sb.ground_truth(lambda x: x[:, 2, 5] - x[:, 2, 0], batch, target="value")
    rises = series[:, 2, 5] - series[:, 2, 0]
    np.testing.assert_allclose(truth.values[:, 2], rises[:4] - rises[4:].mean(), atol=1e-5)


def test_a_map_of_time_is_not_scored_as_bands():
    rows, background, options, _ = set_up("bands", "zero", "NCT", "equal")
    explainers = {
        "steps": lambda model, inputs, targets: inputs,
        "bands": lambda model, inputs, targets: np.tile([3.0, 1, 2], (len(inputs), 1)),
        "cam": "grad-cam",
    }
    result = reviewed(Linear("NCT"), rows, background, explainers, **options)
    skipped = result.costs.set_index("explainer").skipped
    assert skipped[["steps", "cam"]].str.contains("bands of frequency").all()
    np.testing.assert_allclose(sums(result)["by bands"], [[3, 1, 2]] * 4)


@pytest.mark.parametrize(
    ("lengths", "options", "names"),
    [
        ("equal", {"parts": "windows"}, ["0–0.06 s", "0.06–0.12 s", "0.12–0.18 s"]),
        ("unequal", {"parts": "windows"}, ["0–33.3%", "33.3–66.7%", "66.7–100%"]),
        ("unequal", {"parts": "bands"}, ["0–8.333 Hz", "8.333–16.67 Hz", "16.67–25 Hz"]),
        ("equal", {"parts": "channels", "groups": {"flat": ["x", "z"]}}, ["flat", "y"]),
        ("equal", {"groups": {"flat": ["x", "z"]}}, ["flat, 0–0.06 s", "flat, 0.06–0.12 s"]),
    ],
)
def test_parts_are_named_by_channel_and_real_time(lengths, options, names):
    rows = sb.series(made(lengths), channels=["x", "y", "z"], rate=50)
    assert list(task_of(rows, rows, windows=3, **options).components[: len(names)]) == names


def test_reasons_give_each_series_own_times():
    rows = sb.series(made("unequal", 1), rate=10)
    reasons = reviewed(linear("NCT"), rows[:3], rows, windows=3).reasons
    assert reasons.groupby("sample").part.last().tolist() == ["0.6–0.9 s", "0.5–0.7 s", "0.8–1.2 s"]


def test_a_forecasters_step_is_picked_by_target():
    series = np.array(made(channels=1))[:, 0]
    ahead = sb.review(
        lambda x: np.outer(x[:, -1], [1, 3]),
        series,
        series,
        ["lime"],
        parts="windows",
        fill="zero",
        target=1,
        returns="value",
    )
    np.testing.assert_allclose(sums(ahead)["removal"][:, -1], 3 * series[:, -1])


@pytest.mark.slow
def test_the_report_draws_the_worst_series(tmp_path):
    rows = sb.series(made("unequal"), channels=["x", "y", "z"], rate=50)
    reviewed(Linear("NCT"), rows[:3], rows, ["gradient"], out=tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert page.partition('id="worst" open>')[2].partition('class="fold"')[0].count("<img") == 3


def test_many_parts_and_slow_estimators_get_fewer_background_rows():
    series, slow = np.zeros((120, 6, 8)), type("Rocket", (), {"__module__": "aeon.rocket"})()
    piped = make_pipeline(slow)
    counts = [len(task_of(series, series, model).background) for model in (len, slow, piped)]
    assert counts == [2400 // 48, 768 // 48, 768 // 48]
    assert len(task_of(series, series, slow, background_rows=110).background) == 110


def test_a_group_of_channels_is_removed_as_one():
    rows, background, _, expected = set_up("channels", "background", "NCT", "unequal")
    task = task_of(rows, background, parts="channels", groups={"ends": ["channel 1", "channel 3"]})
    found = sb.ground_truth(linear("NCT"), task.sample(4), target="value").values
    np.testing.assert_allclose(found, expected @ [[1, 0], [0, 1], [1, 0]])


def test_the_backgrounds_channels_are_matched_by_name():
    series = np.array(made())
    rows, turned = (
        sb.series(series, channels=[*"abc"]),
        sb.series(series[:, ::-1], channels=[*"cba"]),
    )
    np.testing.assert_array_equal(task_of(rows, turned).background, series)


def test_rows_of_a_plain_array_are_series_once_windows_are_asked_for():
    series = np.array(made(channels=1))[:, 0]
    found = sums(reviewed(lambda x: x[:, 4] * 2, series[:4], series[4:], windows=3))["removal"]
    np.testing.assert_allclose(found, np.outer(series[:4, 4] - series[4:, 4].mean(), [0, 2, 0]))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"parts": "windows", "groups": {"g": ["channel 1"]}}, "groups join channels"),
        ({"parts": "beats"}, "parts cannot be 'beats'"),
        ({"fill": "noise"}, "fill cannot be 'noise'"),
        ({"windows": 10}, "9 steps cannot have 10 windows"),
        ({"parts": lambda x: [0, 1]}, "for each of the 9 steps"),
        ({"background": np.ones((4, 2, 9))}, "must match"),
        ({"background": np.full((4, 3, 9), np.inf)}, "infinite"),
        ({"background": np.full((4, 3, 9), np.nan), "parts": "bands"}, "gaps has no bands"),
        ({"background": None}, "need a background"),
        ({"rows": np.ones((4, 9, 3))}, "axes='NTC'"),
    ],
)
def test_bad_input_names_its_cause(change, message):
    given = {"rows": np.array(made()), "background": np.array(made())} | change
    with pytest.raises(sb.InputError, match=message):
        sb.review(linear("NCT"), **given)


def test_a_net_of_one_length_is_refused_on_others():
    net, series = nn.Sequential(nn.Flatten(), nn.Linear(27, 2)), made("unequal")
    with pytest.raises(sb.InputError, match="The model failed"):
        sb.review(net, series, series)


@pytest.mark.slow
def test_a_long_table_is_refused_as_a_plain_one_and_read_on_the_command_line(cli, tmp_path):
    steps = [pd.DataFrame(x.T, columns=[*"xyz"]) for x in made("unequal")]
    table = pd.concat(steps, keys=[*"abcdefgh"], names=["pump", "ms"]).reset_index()
    table.to_csv(log := tmp_path / "log.csv", index=False)
    with pytest.raises(sb.InputError, match=r"series\(\.\.\., id='pump', time='ms'\)"):
        sb.review(lambda frame: frame.x, log, log)
    (tmp_path / "m.py").write_text("def last(series):\n    return [x[-1, 1] for x in series]\n")
    flags = "--id pump --time ms --axes NTC --parts channels --fill zero --target value"
    given = "--rows", log, "--background", log, "--explainer", "lime", "--out", tmp_path / "out"
    cli("review", f"{tmp_path / 'm.py'}:last", *given, *flags.split())
    truth = sb.load(tmp_path / "out").features.set_index("column").truth.to_dict()
    assert truth == pytest.approx(
        {"x": 0, "y": np.mean([abs(s.y.iloc[-1]) for s in steps]), "z": 0}
    )
