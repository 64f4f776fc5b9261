import json
import shutil
import tracemalloc

import numpy as np
import pytest
import torch
from helpers import means, small_net
from PIL import Image, ImageDraw
from torch import nn

import saigbench as sb
from saigbench.scoring.protocols import checks, responses
from saigbench.tasks.funnybirds.folder import PARTS

VIEWS = ("colour", "binary", "series")
# Per part: its box, its colour in a part map, and its colour in a render. The wing lies over the
# body, over the tail, and over a background object.
BOXES = {
    "beak": ((160, 120, 180, 130), (255, 255, 0), (250, 250, 0)),
    "eye": ((150, 90, 158, 99), (255, 255, 253), (255, 255, 255)),
    "foot": ((120, 160, 125, 190), (255, 0, 1), (240, 240, 0)),
    "tail": ((70, 100, 99, 130), (0, 0, 255), (0, 200, 0)),
    "wing": ((90, 60, 130, 110), (0, 255, 2), (0, 0, 220)),
}


def drawn(parts, as_map=False, thing=True):
    image = Image.new("RGBA", (256, 256), (0, 0, 0) if as_map else (85, 85, 153))
    pen = ImageDraw.Draw(image)
    if thing:
        pen.rectangle((110, 40, 140, 70), (204, 204, 204) if as_map else (230, 0, 0))
    pen.rectangle((100, 100, 159, 159), (170, 170, 170) if as_map else (220, 220, 220))
    for part in parts:
        pen.rectangle(BOXES[part][0], BOXES[part][1 if as_map else 2])
    return image


def make_folder(root, training=4):
    def save(image, name):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        image.save(root / name)

    def scene(label, gone=()):
        models = {f"{p}_model": "placeholder" if p in gone else "a.glb" for p in PARTS}
        return {"class_idx": label, "bg_objects": "2,", "bg_pitch": "1.0," * 300} | models

    for index in range(2):
        name = f"{index}/{index:06}"
        save(drawn(PARTS), f"test/{name}.png")
        save(drawn(PARTS, True), f"test_part_map/{name}.png")
        save(drawn(PARTS, thing=False), f"test_interventions/{name}/background_interventions/0.png")
        for subset in range(32):
            kept = [part for bit, part in enumerate(PARTS) if subset >> bit & 1]
            save(drawn(kept), f"test_interventions/{name}/body_{'_'.join(kept)}.png")
    for split in ("train", "train_part_map"):
        save(drawn(PARTS, split != "train"), f"{split}/0/000000.png")
        (root / split / "1").mkdir()
        for index in range(1, training):
            target = root / f"{split}/{2 * index // training}/{index:06}.png"
            target.hardlink_to(root / f"{split}/0/000000.png")
    contents = {
        "parts": {part: [{"model": "a.glb"}, {"model": "b.glb"}] for part in PARTS},
        "classes": [
            {"class_idx": k, "parts": dict.fromkeys(PARTS, 0) | {"beak": k}} for k in (0, 1)
        ],
        "dataset_test": [scene(0), scene(1)],
        "dataset_train": [scene(2 * i // training, ["beak"] * (i == 0)) for i in range(training)],
    }
    for name, content in contents.items():
        (root / f"{name}.json").write_text(json.dumps(content))
    return root


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return make_folder(tmp_path_factory.mktemp("birds"))


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.slow
def test_each_view_conforms_trains_and_is_evaluated(folder, view):
    task = sb.task("funnybirds", path=folder, view=view)
    sb.testing.check_task(task)
    result = sb.evaluate(task, sb.train(task, scenes=100), ["gradient"], protocols=True)
    assert means(result, "sim")["oracle"] == pytest.approx(1)
    assert result.summary.n.max() == 2


def test_a_silhouette_keeps_only_bird_behind_a_removed_part(folder):
    batch = sb.task("funnybirds", path=folder, view="binary").sample(1)
    wingless = batch.render([True, True, True, True, False])[0, 0]
    over = {"body": (105, 120), "tail": (105, 95), "object": (65, 120), "sky": (80, 95)}
    assert all(batch.inputs[0, 0][place] for place in over.values())
    assert {name: wingless[place] for name, place in over.items()} == {
        "body": 1,
        "tail": 1,
        "object": 0,
        "sky": 0,
    }


def test_a_traced_series_follows_the_silhouette_around_the_whole_birds_centroid(folder):
    task = sb.task("funnybirds", path=folder, view="series", outline="traced", length=2000)
    sb.testing.check_task(task, 2, outside=1)
    batch = task.sample(1)
    centre = np.argwhere(sb.task("funnybirds", path=folder, view="binary").sample(1).inputs[0, 0])
    centre = centre.mean(axis=0)
    # The contour starts at the wing's upper left corner, and without any part at the body's.
    assert 32 * batch.inputs[0, 0, 0] == pytest.approx(np.hypot(*(60, 90) - centre))
    assert 32 * batch.render([False] * 5)[0, 0, 0] == pytest.approx(np.hypot(*(100, 100) - centre))
    assert batch.masks[0, :, 0, 0].tolist() == [False, False, False, False, True]
    with pytest.raises(sb.InputError, match="view='series'"):
        sb.task("funnybirds", path=folder, outline="traced")


def test_training_targets_allow_for_missing_parts(folder):
    task = sb.task("funnybirds", path=folder)
    assert sorted(task.examples(0, 4, 0).targets.max(axis=1)) == [0.5, 1, 1, 1]
    assert (task.examples(0, 6, 0, removals=False).targets.max(axis=1) == 1).all()


@pytest.mark.slow
def test_unmeasured_pixels_can_be_left_out(folder):
    def everywhere(model, inputs, targets):
        return np.ones_like(inputs)

    tasks = [sb.task("funnybirds", path=folder, unmeasured=each) for each in ("zero", "ignore")]
    counted, left_out = (
        means(sb.evaluate(t, small_net(t), [everywhere]), "sim")["everywhere"] for t in tasks
    )
    shown = tasks[1].sample(1).measured.mean()
    assert shown < 0.95
    assert left_out == pytest.approx(counted / shown, rel=0.02)


@pytest.mark.parametrize(
    "name", ["test_interventions/1/000001/body_eye_tail.png", "train/1/000003.png", "classes.json"]
)
def test_a_missing_file_is_named_at_once(folder, tmp_path, name):
    copy = shutil.copytree(folder, tmp_path / "copy")
    (copy / name).unlink()
    with pytest.raises(sb.InputError, match=f"{name} is missing"):
        sb.task("funnybirds", path=copy)


@pytest.mark.parametrize("name", ["test/1/000001.png", "dataset_train.json"])
def test_a_truncated_file_is_named(folder, tmp_path, name):
    copy = shutil.copytree(folder, tmp_path / "copy")
    (copy / name).write_bytes((copy / name).read_bytes()[:400])
    with pytest.raises(sb.InputError, match=f"{name} is damaged"):
        sb.task("funnybirds", path=copy).sample(2)


@pytest.mark.slow
def test_a_folder_of_many_images_costs_a_few_bytes_for_each(tmp_path):
    def peak(root):
        tracemalloc.start()
        sb.task("funnybirds", path=root).examples(0, 2, 0)
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    # Twice each, since one run may meet an import, or a resize of Python's interned strings.
    roots = (make_folder(tmp_path / str(count), count) for count in (200, 4200))
    few, many = (min(peak(root), peak(root)) for root in roots)
    assert (many - few) / 4000 < 100


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.slow
def test_real_renders_run_in_every_view(funnybirds_sample, view):
    task = sb.task("funnybirds", path=funnybirds_sample / "FunnyBirds", view=view)
    sb.testing.check_task(task, outside=0.5 if view == "colour" else 0)
    assert means(sb.evaluate(task, small_net(task), ["gradient"]), "part_rank")["oracle"] == 1


def test_truth_and_protocols_match_the_authors_values(funnybirds_sample):
    reference = json.loads((funnybirds_sample / "reference.json").read_text())
    layers = nn.Conv2d(3, 8, 5, 2), nn.ReLU(), nn.Conv2d(8, 8, 5, 2), nn.ReLU()
    model = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(4), nn.Flatten(), nn.Linear(128, 4))
    weights = np.load(funnybirds_sample / "reference-model.npz")
    model.load_state_dict({key: torch.tensor(value) for key, value in weights.items()})
    task = sb.task("funnybirds", path=funnybirds_sample / "FunnyBirds")
    batch = task.sample(4)

    def expected(what):
        return [[image[what][part] for part in PARTS] for image in reference["images"]]

    np.testing.assert_allclose(sb.ground_truth(model, batch).values, expected("truth"), atol=1e-4)
    inputs = torch.tensor(batch.inputs, requires_grad=True)
    (slopes,) = torch.autograd.grad(model(inputs).diagonal().sum(), inputs)
    found = {
        (i, i): checks.Importances.of(batch.inputs[i] * slopes[i].numpy(), batch.scenery(i))
        for i in range(4)
    }
    np.testing.assert_allclose(
        [each.values[:5] for each in found.values()], expected("part_importance"), atol=1e-4
    )
    from saigbench.models.checking import Reading, checked

    answered = responses.respond(checked(model, task.layout, batch.inputs, Reading()), task, batch)
    curves = dict(
        zip(
            checks.NAMES,
            checks.curves(checks.per_image(answered, task.class_parts, found))[0],
            strict=True,
        )
    )
    scores = sb.evaluate(task, model, ["input-x-gradient"], protocols=True).protocols.set_index(
        "protocol"
    )
    for name in ("preservation", "deletion", "distractibility"):
        np.testing.assert_allclose(curves[name], reference[name], atol=1e-4)
        at_best = np.interp(scores.threshold[name], reference["thresholds"], reference[name])
        assert scores.value[name] == pytest.approx(at_best, abs=1e-4)
    for name in ("accuracy", "background_independence", "single_deletion"):
        assert scores.value[name] == pytest.approx(reference[name], abs=1e-4)
