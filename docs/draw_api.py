"""Write docs/api.md from the signatures and docstrings of the public names."""

import inspect
from dataclasses import is_dataclass
from pathlib import Path

import saigbench as sb

PAGE = Path(__file__).with_name("api.md")
TOP = """# Python API

<!-- Drawn from the docstrings by `make api`. -->

These names are public, after `import saigbench as sb`. All other modules are private.
[Concepts](concepts.md) has an example, and [metrics](metrics.md) defines each score."""
SECTIONS = {"Result": "Result", "Task": "Tasks", "Batch": "Tasks", "Layout": "Tasks"}
METHODS = {"Task": ("draw", "sample", "available", "for_model"), "Batch": ("render",)}
"""Those that a user calls or writes. Of a `Result`, every member is shown."""


def call(name: str, thing: object) -> str:
    """As it is written: with defaults, and without types. A class shows its required fields."""
    if not (inspect.isfunction(thing) or is_dataclass(thing)):
        return name
    found = inspect.signature(thing).parameters.values()
    if is_dataclass(thing):
        return f"{name}({', '.join(p.name for p in found if p.default is p.empty)}, ...)"
    bare = [p.replace(annotation=p.empty) for p in found if p.name != "self"]
    return f"{name}{inspect.Signature(bare)}".replace("'", '"')


def entry(name: str, thing: object) -> str:
    # On one line, since a break could start it with what Markdown takes for a list or a quote.
    text = " ".join((inspect.getdoc(thing) or "").split())
    if inspect.isfunction(thing) and name.startswith("sb.metrics."):
        text = ""  # docs/metrics.md defines them.
    return f"- `{call(name, thing)}`" + (f": {text}" if text else "")


def members(kind: type) -> list[str]:
    names = vars(kind) if kind is sb.Result else METHODS.get(kind.__name__, ())
    found = {name: vars(kind)[name] for name in names if not name.startswith("_")}
    return [f"  {entry(name, each)}" for name, each in found.items()]


def page() -> str:
    sections: dict[str, list[str]] = {"Functions": [], "Result": [], "Tasks": [], "Errors": []}
    for name in sb.__all__:
        thing = getattr(sb, name)
        if inspect.ismodule(thing):
            found = [entry(f"sb.{name}.{each}", getattr(thing, each)) for each in thing.__all__]
            sections[name.capitalize()] = [f"{inspect.getdoc(thing)}\n", *found]
        elif inspect.isclass(thing):
            sections[SECTIONS.get(name, "Errors")] += [entry(f"sb.{name}", thing), *members(thing)]
        else:
            sections["Functions"].append(entry(f"sb.{name}", thing))
    parts = (f"## {title}\n\n" + "\n".join(entries) for title, entries in sections.items())
    return "\n\n".join([TOP, *parts]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
