import re
from pathlib import Path

import saigbench


def test_no_code_outside_modalities_asks_which_it_has():
    source, name = Path(saigbench.__file__).parent, r'"(image|series|table|text)"'
    asking = re.compile(rf"modality\S* (==|!=|in|not in) \W?{name}|\[\S*layout\.modality\]")
    files = (path for path in source.rglob("*.py") if path.parent.name != "modalities")
    assert [path.name for path in files if asking.search(path.read_text())] == []
