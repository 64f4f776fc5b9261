"""Reference models, their training, and adapters for users' models."""

from saigbench.core.catalogue import Catalogue, Entry

_HERE = "saigbench.models"
_IMAGES = ("image",)
MODELS = Catalogue(
    "model",
    {
        "cnn": Entry(f"{_HERE}.small:cnn", "a small 2-D or 1-D CNN", suits=("image", "series")),
        "mlp": Entry(f"{_HERE}.small:mlp", "a two-layer MLP", suits=("table",)),
        "lstm": Entry(f"{_HERE}.recurrent:lstm", "a small recurrent net", suits=("series",)),
        "resnet18": Entry(f"{_HERE}.resnet:resnet18", "ResNet-18", suits=_IMAGES),
        "resnet18-frozen": Entry(
            f"{_HERE}.frozen:resnet18_frozen",
            "a pretrained ResNet-18 with only its head fitted",
            "pretrained",
            _IMAGES,
        ),
        "resnet50": Entry(f"{_HERE}.resnet:resnet50", "ResNet-50", suits=_IMAGES),
        "vit": Entry(f"{_HERE}.vit:vit", "a small vision transformer", suits=_IMAGES),
        "transformer": Entry(
            f"{_HERE}.transformer:transformer", "a small transformer for text", suits=("text",)
        ),
        "hub": Entry(
            f"{_HERE}.hub:hub", "id=NAME from the Hugging Face hub", "transformers", _IMAGES
        ),
        "multirocket": Entry(
            f"{_HERE}.rocket:multirocket", "MultiRocket with a ridge", "aeon", ("series",)
        ),
        "forest": Entry(f"{_HERE}.estimators:forest", "a random forest", suits=("table",)),
        "boosting": Entry(f"{_HERE}.estimators:boosting", "boosted trees", suits=("table",)),
    },
)
