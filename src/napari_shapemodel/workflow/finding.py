"""Training a finder on a dataset, and choosing what it searches."""

from pathlib import Path

from napari_shapemodel.base.errors import InputError
from napari_shapemodel.finder.finder import Finder, train_finder
from napari_shapemodel.io.radiograph.files import images_in, list_radiographs
from napari_shapemodel.io.radiograph.frames import file_of
from napari_shapemodel.models.model import ShapeModel
from napari_shapemodel.workflow.dataset import Dataset
from napari_shapemodel.workflow.files import open_study


def train(dataset: Dataset, method: str = "cascade", model: ShapeModel | None = None) -> Finder:
    """Learn from each of the dataset's annotations."""
    return train_finder(dataset.annotations.images, dataset.annotations, method, model=model)


def images_to_search(path: Path, subfolders: bool = False) -> dict[Path, bool | None]:
    """The radiographs of a study or folder, or one file, and whether each is mirrored if a study knows."""
    if (study := open_study(path)) is not None:
        sole = study.structures[0] if len(study.structures) == 1 else None
        return {
            image.absolute(): study.mirrored(at, sole)
            if study.known_side(at, sole) and not study.structures[1:]
            else None
            for at, image in enumerate(study.images)
            if not study.exclusion(at, sole)
        }
    if not (images := images_in(path) if file_of(path).is_file() else list_radiographs(path, subfolders)):
        raise InputError(f"{path} holds no radiograph; choose another folder, or add --subfolders.")
    return dict.fromkeys(image.absolute() for image in images)
