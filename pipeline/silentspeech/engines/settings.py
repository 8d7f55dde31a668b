"""The training schedule."""

from silentspeech.settings import Settings, setting

PROJECTION, SMOOTHING = 36, 50.0
"""Where these settings are empty, unless held-out sentences show that other values are better."""


class TrainingSettings(Settings):
    """The training schedule."""

    coarticulation: bool = setting(
        True,
        "Predict each triphone from its neighbours' effects, and choose the empty settings.",
        paper=False,
    )
    sound: bool = setting(True, "Try a first alignment from the sound, where rows have it.", paper=False)
    gaussians: int = setting(8, "The most Gaussians in a state.", ge=1, le=256)
    pause_gaussians: int = setting(
        32, "The most Gaussians in a state of silence or short pause.", ge=1, le=256
    )
    split_gain: float | None = setting(
        None,
        "The log likelihood that splitting a state must gain for each value; empty to suit the corpus.",
        paper=10.0,
        gt=0,
    )
    max_states: int = setting(
        5_000,
        "The most tied states, which bounds the memory. Each phone keeps at least three.",
        paper=2_000,
        ge=1,
    )
    tree_passes: int = setting(1, "Passes that gather the statistics for the trees.", paper=2, ge=1, le=10)
    growing_passes: int = setting(1, "Passes between two doublings of the Gaussians.", paper=2, ge=1, le=20)
    variance_floor: float = setting(
        0.0,
        "The least variance of a mixture's Gaussian, as a share of the states' average.",
        paper=0.8,
        ge=0,
        le=2,
    )
    projection: int | None = setting(
        None,
        "How many values LDA and MLLT make of spliced frames; 0 for neither; empty to choose.",
        paper=0,
        ge=0,
        le=128,
    )
    smoothing: float | None = setting(
        None,
        "Frames of what states share that are added to each one's own; empty to choose.",
        paper=0.0,
        ge=0,
    )
    mmi_passes: int | None = setting(
        None, "Passes of discriminative training; empty to choose.", paper=0, ge=0, le=100
    )
