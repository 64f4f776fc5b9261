import io
import threading

from rich.console import Console

from saigbench.run import progress


def test_a_log_gets_lines_while_a_step_reports_nothing(monkeypatch):
    monkeypatch.setattr(progress, "_LINE_EVERY", 0.01)
    heard = threading.Event()

    class Log(io.StringIO):
        def write(self, text):
            if "[b]irds: training, 40%, after" in text:
                heard.set()
            return super().write(text)

    with progress.shown(Console(file=(log := Log()), markup=False)) as show:
        show("[b]irds", "training", 0.4)
        assert heard.wait(60)
        show("[b]irds", "done", 1)
    assert log.getvalue().startswith("[b]irds: started\n")
    assert "[b]irds: done in" in log.getvalue()
