"""The inputs and results of the R packages, in the folder of outside data."""

import pandas as pd

import napari_shapemodel as sm


def reference(shared, case):
    """The shapes of a case with the columns of its specimens, and a reader of its other tables."""

    def table(name):
        return pd.read_csv(shared / "reference" / case / f"{name}.csv")

    specimens = table("specimens").drop(columns=["specimen", "centroid_size"])
    points = table("input")[["x", "y"]].to_numpy().reshape(len(specimens), -1, 2)
    return sm.Landmarks(points, covariates=specimens.to_dict("list")), table


def with_columns(shapes, **columns):
    return shapes.replace(covariates={**shapes.covariates, **columns})
