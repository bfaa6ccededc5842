"""The error of measurements that are taken from the finder's points, with its default settings.

python benchmarks/measurement_accuracy.py           the cephalograms of SHAPEMODEL_TEST_DATA
python benchmarks/measurement_accuracy.py FOLDER    150 spines: FOLDER/landmarks.csv and FOLDER/images
"""

import csv
import sys
from pathlib import Path

import numpy as np
from finder_accuracy import MM, cephalograms, data, train
from timing import outside_data, row, table

import napari_shapemodel as sm
from napari_shapemodel.measurements import evaluate, with_template


def compared(finder, test):
    """The finder's misses, and how often the reference lies within 1.96 of its standard errors."""
    batch = sm.find_all(finder, test.images, mirrored=[False] * len(test))
    found = evaluate(test.replace(points=batch.shapes.points), covariances=batch.covariances)
    misses = found.values - evaluate(test).values
    return found, misses, (np.abs(misses) < 1.96 * found.errors).mean(axis=0)


def cephalogram_case():
    shapes = with_template(cephalograms(), "cephalogram")
    with (data("cephalograms") / "duplicates.csv").open() as file:
        repeats = {line["image"] for line in csv.DictReader(file) if int(line["same_as"]) <= 150}
    test = shapes.select([index for index in range(150, 300) if shapes.ids[index] not in repeats])
    found, misses, covered = compared(train(shapes, slice(150)), test)

    def doctor(name):
        own = with_template(sm.read(data("cephalograms") / "two_observers.csv", observer=name), "cephalogram")
        return sm.measure(own.replace(scales=np.full(len(own), MM))).loc[list(test.ids)].to_numpy()

    table(
        f"Cephalograms: mean absolute difference on {len(test)} images of clean Test1; trained on 150",
        *(
            "Measurement",
            "One doctor from the other",
            "The finder from their mean",
            "Its bias",
            "Within 1.96 SE",
        ),
    )
    doctors = np.abs(doctor("senior") - doctor("junior")).mean(axis=0)
    for column, (name, unit) in enumerate(zip(found.names, found.units, strict=True)):
        digits, own = 2 if unit else 3, misses[:, column]
        figures = (
            f"{doctors[column]:.{digits}f}",
            f"{np.abs(own).mean():.{digits}f}",
            f"{own.mean():+.{digits}f}",
        )
        row(f"{name}, {unit}" if unit else name, *figures, f"{covered[column]:.0%}")


def spine_case(folder):
    shapes = with_template(sm.read(folder / "landmarks.csv", images=folder / "images"), "spine")
    test = shapes.select(slice(100, 150))
    found, misses, covered = compared(train(shapes, slice(100)), test)
    table(
        f"Spines: the finder against the labels on {len(test)} films, after training on 100",
        *("Measurement", "Mean absolute", "Median", "Bias", "Within 1.96 SE"),
    )
    for name, unit, own, share in zip(found.names, found.units, misses.T, covered, strict=True):
        figures = f"{np.abs(own).mean():.1f}", f"{np.median(np.abs(own)):.1f}", f"{own.mean():+.1f}"
        row(f"{name}, {unit or 'levels'}", *figures, f"{share:.0%}" if unit else "")
    labelled = found.values[:, 0] - misses[:, 0]
    within = (np.abs(misses[:, 0]) <= 5).mean()
    print(f"\nThe labels' Cobb angles average {labelled.mean():.1f}; the finder is within 5 on {within:.0%}.")


if __name__ == "__main__":
    if sys.argv[1:]:
        spine_case(Path(sys.argv[1]))
    elif outside_data():
        cephalogram_case()
    else:
        print("Skipped: SHAPEMODEL_TEST_DATA does not name the outside data.")
