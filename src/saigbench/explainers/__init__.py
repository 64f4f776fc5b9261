"""Explainers. Each built-in is a function of one `Request`, with its options as keywords."""

from saigbench.core.catalogue import Catalogue, Entry

_GRIDS, _SERIES, _TABLES, _TEXTS = ("image", "series"), ("series",), ("table",), ("text",)


def _entry(
    target: str, summary: str, extra: str | None = None, suits: tuple[str, ...] | None = None
) -> Entry:
    return Entry(f"saigbench.explainers.{target}", summary, extra, suits)


EXPLAINERS = Catalogue(
    "explainer",
    {
        "gradient": _entry("gradients:gradient", "the signed gradient"),
        "integrated-gradients": _entry(
            "integrated:integrated_gradients", "the gradient along a path from the baseline"
        ),
        "deeplift": _entry("rules.methods:deeplift", "DeepLIFT with the rescale rule"),
        "input-x-gradient": _entry("gradients:input_x_gradient", "the input times the gradient"),
        "smoothgrad": _entry("gradients:smoothgrad", "the mean gradient under noise"),
        "gradient-shap": _entry(
            "gradients:gradient_shap", "expected gradients over background rows"
        ),
        "guided-backprop": _entry(
            "rules.methods:guided_backprop", "the gradient, positive paths only"
        ),
        "lrp": _entry("rules.methods:lrp", "layer-wise relevance, gamma and epsilon rules"),
        "grad-cam": _entry(
            "rules.methods:grad_cam",
            "the last feature map, or a transformer's tokens",
            suits=_GRIDS,
        ),
        "attention-rollout": _entry(
            "rules.methods:attention_rollout",
            "attention, multiplied through the layers",
            suits=_GRIDS + _TEXTS,
        ),
        "attention-relevance": _entry(
            "rules.methods:attention_relevance",
            "attention times its gradient, through the layers",
            suits=_GRIDS + _TEXTS,
        ),
        "lime": _entry("lime:lime", "a local linear fit over segments"),
        "kernel-shap": _entry("kernel_shap:kernel_shap", "Shapley values by regression"),
        "rise": _entry("rise:rise", "the mean output under random smooth masks"),
        "occlusion": _entry("occlusion:occlusion", "one segment hidden at a time"),
        "shapley-sampling": _entry(
            "shapley_sampling:shapley_sampling", "Shapley values by random orders"
        ),
        "tshap-window": _entry("tshap:tshap_window", "T-SHAP on sliding windows", suits=_SERIES),
        "tshap-roi": _entry("tshap:tshap_roi", "T-SHAP on regions of interest", suits=_SERIES),
        "dynamask": _entry(
            "dynamask:dynamask", "a fitted mask that keeps the output", suits=_SERIES
        ),
        "tsr": _entry("tsr:tsr", "temporal saliency rescaling", suits=_SERIES),
        "captum-lime": _entry("libraries.captum:captum_lime", "Captum's Lime"),
        "captum-kernel-shap": _entry("libraries.captum:captum_kernel_shap", "Captum's KernelShap"),
        "captum-layer-ig": _entry(
            "libraries.captum:captum_layer_ig", "Captum's LayerIntegratedGradients", suits=_TEXTS
        ),
        "shap-text": _entry(
            "libraries.text:shap_text", "shap's Explainer with its text masker", "shap", _TEXTS
        ),
        "shap-kernel": _entry("libraries.shap:shap_kernel", "shap's KernelExplainer", "shap"),
        "shap-tree": _entry(
            "libraries.tree_shap:shap_tree", "shap's TreeExplainer", "shap", _TABLES
        ),
        "lime-reference": _entry("libraries.lime:lime_reference", "the lime package", "lime"),
        "lime-tabular": _entry(
            "libraries.lime:lime_tabular", "the lime package, in quartiles", "lime", _TABLES
        ),
        "lime-text": _entry(
            "libraries.text:lime_text", "the lime package's text explainer", "lime", _TEXTS
        ),
        "lore": _entry("libraries.lore:lore", "LORE's surrogate tree", "lore", _TABLES),
    },
)
