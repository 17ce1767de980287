"""What a run was asked to do. Jobs read this, so editing the study cannot disturb them."""

from dataclasses import dataclass
from pathlib import Path

from raterflow import files
from raterflow.errors import UserError
from raterflow.pipeline.layout import RunFolder
from raterflow.pipeline.provenance import Provenance, input_hashes
from raterflow.study.load import parse_study
from raterflow.study.schema import Study


@dataclass(frozen=True)
class Request:
    study: Study
    folder: Path
    file: Path | None
    """None where another workflow gave the settings."""
    provenance: Provenance

    def require_unchanged_inputs(self) -> None:
        if input_hashes(self.study, self.folder) != self.provenance["inputs"]:
            raise UserError("The data changed while they were being read. Run again.")

    def write(self, run: RunFolder) -> None:
        content = {
            "study": self.study.model_dump(mode="json", exclude_unset=True),
            "folder": str(self.folder),
            "file": self.file and str(self.file),
            "provenance": self.provenance,
        }
        files.write_json(run.request, content)

    @classmethod
    def read(cls, run: RunFolder) -> "Request":
        content = files.read_json(run.request)
        folder, file = Path(content["folder"]), content["file"] and Path(content["file"])
        return cls(parse_study(content["study"], folder), folder, file, content["provenance"])
