"""Reading what a saved model says of itself, without PyTorch."""

import json
from pathlib import Path

from safetensors import SafetensorError, safe_open

from raterflow.errors import UserError
from raterflow.slides.orders import MODEL_FORMAT, Card

CARD = "raterflow"


def read_card(path: Path) -> Card:
    try:
        with safe_open(path, "numpy") as file:
            card = json.loads(file.metadata()[CARD])
        if card["format"] > MODEL_FORMAT:
            raise UserError(f"A later release saved the model {path}. Upgrade raterflow.")
        return Card.model_validate(card)
    except FileNotFoundError:
        raise UserError(f"There is no model at {path}.") from None
    except (SafetensorError, OSError, LookupError, TypeError, ValueError) as error:
        raise UserError(f"{path} is damaged, or is no model that raterflow saved.") from error
