"""Named studies. Whatever else the user says overrides them."""

from saigbench.core.options import Options

_QUICK = [
    "gradient",
    "integrated-gradients",
    "deeplift",
    "lime",
    "kernel-shap",
    "rise",
    "tshap-window",
]
_MORE = [
    "tshap-roi",
    "input-x-gradient",
    "smoothgrad",
    "gradient-shap",
    "guided-backprop",
    "lrp",
    "grad-cam",
    "occlusion",
    "shapley-sampling",
]

# The studies of arXiv 2609.30397, by its authors' conventions. docs/paper.md gives the sources.
_PAPER: dict[str, object] = {
    "rank_by": "sim_minmax",
    "metrics": ["kl_minmax", "auc_borji", "effect_rank"],
    "only_correct": True,
}
_SILHOUETTES: dict[str, object] = {"name": "binary", "body": "fixed"}
_CONTOURS: dict[str, object] = {"name": "series", "outline": "traced"}
_SINES: dict[str, object] = {"name": "table", "levels": 100, "threshold": 0.6}
_RESNET = "resnet50:pretrained=true,head=128"
_ROCKET = "multirocket:calibrated=true"
_GRADIENTS = ["gradient:sign=abs,as=gradient", "deeplift", "integrated-gradients"]
_RISE = "rise:rows=600,segments=8,kept=0.1,original=true,as=rise"
_LIME = "lime-reference:rows=1500,sign=abs,spread=copied,as=lime"
_LORE = "lore:reading=path,generations=10,as=lore"
_ON_POINTS = "captum-kernel-shap:rows=200,segments=8192"
"""With more segments than an axis has points, each point is one."""
_PAPER_IMAGES = [
    *_GRADIENTS,
    _RISE,
    f"{_LIME},segments=quickshift",
    "captum-kernel-shap:rows=25,segments=quickshift,spread=copied,as=kernel-shap",
    f"{_ON_POINTS},as=kernel-shap-pixels",
]
_PAPER_SERIES = [
    _RISE,
    _LIME,
    f"{_ON_POINTS},baseline=centroids,as=kernel-shap",
    "tshap-window",
    "tshap-roi",
]
_PAPER_TABLE = [
    *_GRADIENTS,
    "captum-kernel-shap:rows=200,as=kernel-shap",
    "lime-tabular:as=lime",
    "lime-tabular:sign=negated,as=lime-negated",
]

PRESETS: dict[str, Options] = {
    "quick": {"tasks": ["binary", "series", "table"], "explainers": _QUICK},
    "standard": {
        "tasks": [
            "binary",
            "binary:rule=pair",
            "series",
            "series:rule=pair",
            "table",
            "table:step=zero",
            "colour",
            "bird-table",
        ],
        "explainers": _QUICK + _MORE,
        "seeds": 3,
    },
    "photos": {
        # A row costs these nets tens of milliseconds, so the sampling methods get a coarse grid.
        "explainers": [
            "gradient",
            "gradient-shap:samples=16,as=gradient-shap",
            "deeplift",
            "grad-cam",
            "attention-rollout",
            "attention-relevance",
            "occlusion:segments=5,as=occlusion",
            "lime:segments=5,as=lime",
        ],
        "budget": 100,
        "samples": 50,
        "estimate": True,
    },
    "paper-images": _PAPER
    | {
        "tasks": [_SILHOUETTES | {"model": f"{_RESNET},scenes=8000"}],
        "explainers": _PAPER_IMAGES,
        "samples": 20,
    },
    "paper-series": _PAPER
    | {
        "tasks": [_CONTOURS | {"model": f"{_ROCKET},scenes=4000,kernels=840"}],
        "explainers": _PAPER_SERIES,
        "samples": 25,
    },
    "paper-table": _PAPER
    | {
        "tasks": [_SINES],
        "target": "high",
        "explainers": [*_PAPER_TABLE, _LORE],
        "samples": 300,
    },
    "paper": _PAPER
    | {
        "tasks": [
            _SILHOUETTES
            | {"size": 256, "model": f"{_RESNET},scenes=47470", "explainers": _PAPER_IMAGES},
            _CONTOURS
            | {"length": 1251, "model": f"{_ROCKET},scenes=12000", "explainers": _PAPER_SERIES},
            _SINES | {"target": "high", "explainers": [*_PAPER_TABLE, _LORE]},
        ],
        "samples": 500,
        "device": "auto",
        "estimate": True,
    },
}
