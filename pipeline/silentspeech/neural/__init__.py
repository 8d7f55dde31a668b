"""The optional neural frame scorer."""

from silentspeech.errors import InputError


def require_torch(user: str = "The neural recipe") -> None:
    """Name the install command, unless the optional packages are there."""
    try:
        import safetensors  # noqa: F401
        import torch  # noqa: F401
    except ImportError as error:
        raise InputError(
            f'{user} needs torch and safetensors. In the project folder: pip install ".[neural]"'
        ) from error
