"""Finds the pretrained weights: in a folder that the user names, or on their publisher's hub page."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from safetensors.numpy import load_file

from edge.board import DATA
from edge.errors import PickglassError
from edge.images import Array

FOLDER_VARIABLE = "PICKGLASS_MODELS"
ON_THE_UNIT = DATA / "models"
_FILE = "model.safetensors"


@dataclass(frozen=True)
class Weights:
    """One published file. The revision and the checksum pin it, so that the same frames give the same recipe."""

    repository: str
    revision: str
    sha256: str
    credit: str

    @property
    def file_name(self) -> str:
        """Its name in a folder of models."""
        return f"{self.repository.split('/')[1]}.safetensors"

    def find(self, folder: Path | None = None) -> Path:
        """The file, checked. With a folder, given here or in the environment, the network is never used."""
        named = folder or os.environ.get(FOLDER_VARIABLE)
        path = Path(named or ON_THE_UNIT, self.file_name)
        if not os.access(path, os.R_OK):
            if named:
                lack = f"does not hold {self.file_name}" if Path(named).is_dir() else "is not a folder"
                raise PickglassError(f"{named} {lack}", self._how_to_get())
            path = self._download()
        with path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != self.sha256:
                raise PickglassError(f"{path} is damaged or is another model", f"delete it, then {self._how_to_get()}")
        return path

    def read(self, folder: Path | None = None) -> dict[str, Array]:
        return load_file(self.find(folder))

    def _download(self) -> Path:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache  # slow to import

        cached = try_to_load_from_cache(self.repository, _FILE, revision=self.revision)
        try:
            return Path(
                cached if isinstance(cached, str) else hf_hub_download(self.repository, _FILE, revision=self.revision)
            )
        except Exception as error:  # the hub's errors and those of its HTTP client share no narrower base
            raise PickglassError(
                f"the pretrained weights {self.repository} could not be downloaded ({type(error).__name__})",
                f"connect to the internet once, or {self._how_to_get()}. "
                "`--detector cues` needs no weights, but sees less",
            ) from error

    def _how_to_get(self) -> str:
        address = f"https://huggingface.co/{self.repository}/resolve/{self.revision}/{_FILE}"
        return f"save {address} as {self.file_name} in a folder and give that folder with --models"


DINOV2_SMALL = Weights(
    "facebook/dinov2-small",
    "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    "DINOv2 ViT-S/14 by Meta AI, Apache-2.0",
)
MOBILENET_SMALL = Weights(
    "timm/mobilenetv3_small_100.lamb_in1k",
    "76b303ec28c466e9df37f4745dfb7aef20ab87ae",
    "46d2c063b18125884c48937afa4c49e18128869e52e8db96df48bf0a4d7ff697",
    "MobileNetV3-Small from timm by Ross Wightman, Apache-2.0",
)
MOBILENET_LARGE = Weights(
    "timm/mobilenetv3_large_100.ra_in1k",
    "96f46a1c52932f27492dff66c72378eb99b443a7",
    "f425af34cc1cead2b5d6211f789a1f30b94835dc32f9c0fcc5a916e4fd2dde85",
    "MobileNetV3-Large from timm by Ross Wightman, Apache-2.0",
)
ALL = (DINOV2_SMALL, MOBILENET_SMALL, MOBILENET_LARGE)
