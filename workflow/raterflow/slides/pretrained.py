"""The encoder's ImageNet weights, fetched ahead, since a cluster's nodes may have no network."""

from pathlib import Path

from huggingface_hub import hf_hub_download, try_to_load_from_cache

from raterflow.errors import UserError

FILE = "model.safetensors"


def encoder_weights(encoder: str) -> Path:
    name = f"timm/{encoder}.a1_in1k"
    if isinstance(cached := try_to_load_from_cache(name, FILE), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(name, FILE, token=False))
    except Exception as error:  # The hub's errors and its client's share no base class.
        raise UserError(
            f"Could not download {name} from Hugging Face ({type(error).__name__}). Fetch its "
            f"{FILE} on a machine with a network, and name that file in "
            "`slides.training.pretrained`."
        ) from error
