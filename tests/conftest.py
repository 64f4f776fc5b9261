import gc
import os
import shutil
import tempfile
from pathlib import Path

import pytest

SAMPLE = Path(__file__).parents[2] / "shared" / "funnybirds-sample"


def pytest_addoption(parser):
    parser.addoption(
        "--thorough", action="store_true", help="also run the tests that take a minute or more"
    )


def pytest_runtest_setup(item):
    if item.get_closest_marker("thorough") and not item.config.getoption("--thorough"):
        pytest.skip("takes a minute or more: add --thorough")


def pytest_configure(config):
    """Tests train into a cache of their own, shared by the workers and the processes they start."""
    gc.set_threshold(20_000)  # A full collection walks every object of torch and transformers.
    if hasattr(config, "workerinput"):
        return
    cache = os.environ.get("SAIGBENCH_TEST_CACHE")
    if not cache:
        cache = tempfile.mkdtemp(prefix="saigbench-tests-")
        config.add_cleanup(lambda: shutil.rmtree(cache))
    os.environ["SAIGBENCH_CACHE"] = cache
    for threads in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"):
        os.environ[threads] = "1"
    if not config.getoption("--thorough"):
        # Compiling aeon's and shap's kernels takes far longer than running small cases in Python.
        os.environ["NUMBA_DISABLE_JIT"] = "1"


@pytest.fixture(scope="session", autouse=True)
def no_waiting_for_the_disk():
    """Each step of a run is flushed. Only a power cut could show the difference."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda descriptor: None)
        yield


@pytest.fixture(scope="session")
def funnybirds_sample():
    path = Path(os.environ.get("SAIGBENCH_FUNNYBIRDS_SAMPLE", SAMPLE))
    if not path.is_dir():
        pytest.skip("no FunnyBirds sample: set SAIGBENCH_FUNNYBIRDS_SAMPLE")
    return path


@pytest.fixture(autouse=True)
def reports_without_pictures(request, monkeypatch):
    """Drawing takes most of a small run's time, so only tests marked `pictures` do it."""
    if not request.node.get_closest_marker("pictures"):
        monkeypatch.setattr("saigbench.report.page._image", lambda figure: {"data": "", "width": 1})


@pytest.fixture
def no_gallery(monkeypatch):
    """For tests of the run folder, which would lay out the same examples again and again."""
    monkeypatch.setattr("saigbench.report.gallery.pictures", lambda board, cases: ())


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Run the command line in this process, in an empty folder, and check its exit code."""
    from typer.testing import CliRunner

    from saigbench.cli.app import app

    monkeypatch.chdir(tmp_path)

    def run(*words, code=0):
        result = CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result.output

    return run
