"""What a suite is built to hold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from saigbench.core.options import Options
from saigbench.core.seeds import digest

_ABOVE_EVERY_RUN = 2**33


@dataclass(frozen=True)
class Track:
    task: str
    """As the command line spells it. Each model learns a secret rule of its own."""
    model: str
    samples: int
    """Inputs per model. More narrow the intervals, but each one's target is its predicted class:
    from 40 of them, an answer that never calls the model learns enough to score over 0.6."""
    budgets: Sequence[int]
    """The reference methods are tuned for each. The largest is the track's budget."""
    model_options: Options = field(default_factory=dict)
    on_request: bool = False


@dataclass(frozen=True)
class Design:
    name: str
    """Every seed comes from it."""
    tracks: Mapping[str, Track]
    methods: Sequence[str]
    metrics: Sequence[str]
    """The first one ranks."""
    models: int = 10
    tuning_models: int = 3

    def seed(self, *names: object) -> int:
        """Larger than any seed of a run, so that no run meets a suite's models or inputs."""
        return _ABOVE_EVERY_RUN + int(digest("suite", self.name, *names), 16) % 2**60

    def place(self, number: int) -> tuple[str, int]:
        """A model's split, and its number there. The tuning split's models come last."""
        return ("test", number) if number < self.models else ("tune", number - self.models)


_COLOUR = "colour:rule=secret,texture=true"
V2 = Design(
    name="v2",
    tracks={
        "images-cnn": Track(_COLOUR, "cnn", 20, (16, 64, 256)),
        "images-vit": Track(_COLOUR, "vit", 20, (16, 64, 256)),
        "series": Track("series:rule=secret", "cnn", 20, (16, 64, 256)),
        "sensors": Track("sensors:rule=secret", "lstm", 20, (16, 64, 256)),
        "tables": Track("bird-table:rule=secret", "mlp", 20, (16, 64)),
        "text": Track("bird-text:rule=secret", "transformer", 30, (16, 64, 256)),
        "pretrained-cnn": Track(
            f"{_COLOUR},size=96", "resnet18-frozen", 10, (16, 64), on_request=True
        ),
    },
    methods=(
        *("gradient", "input-x-gradient", "integrated-gradients", "smoothgrad", "gradient-shap"),
        *("deeplift", "lrp", "guided-backprop", "grad-cam"),
        *("attention-rollout", "attention-relevance"),
        *("lime", "kernel-shap", "shapley-sampling", "occlusion", "rise"),
        *("tshap-window", "tshap-roi", "dynamask", "tsr"),
    ),
    # No metric of whole maps: an answer can do well on those by finding the object.
    metrics=("effect_fit", "sign_agreement", "effect_rank", "top_part"),
)
