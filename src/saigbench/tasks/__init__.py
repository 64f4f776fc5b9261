"""Tasks: sources of inputs whose parts can be removed."""

from saigbench.core.catalogue import Catalogue, Entry

_HERE = "saigbench.tasks"
TASKS = Catalogue(
    "task",
    {
        "binary": Entry(f"{_HERE}.birds.images:Binary", "a bird's silhouette"),
        "series": Entry(f"{_HERE}.birds.series:Series", "a bird's outline as a time series"),
        "table": Entry(f"{_HERE}.table:Table", "a weighted sine of discrete features"),
        "colour": Entry(f"{_HERE}.birds.images:Colour", "a colour bird among distractors"),
        "bird-table": Entry(f"{_HERE}.birds.measurements:BirdTable", "measurements of a bird"),
        "bird-text": Entry(f"{_HERE}.birds.text:BirdText", "a bird described in sentences"),
        "sensors": Entry(f"{_HERE}.sensors:Sensors", "six channels with an event in each"),
        "funnybirds": Entry(f"{_HERE}.funnybirds.task:FunnyBirds", "a FunnyBirds folder"),
        "data": Entry(f"{_HERE}.own.task:own_data", "your own table or series"),
        "photos": Entry(f"{_HERE}.photos.task:Photos", "your own photographs, a folder per class"),
    },
)
