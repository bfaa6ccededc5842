"""Write the synthetic samples: python tools/synthetic/generate.py [FOLDER]."""

import sys
from pathlib import Path

import hands
import numpy as np
import ventricle
from PIL import Image, ImageDraw, ImageFont

import napari_shapemodel as sm
from napari_shapemodel.io.results import write_table

SEED = 2024


def write_series(folder, name, stem, spacing, specimens, covariates):
    """Write the images, the traced outlines and the covariates. Returns the true outlines, y up like them."""
    (folder / name).mkdir(parents=True, exist_ok=True)
    paths, outlines = [], []
    for number, (pixels, *true_and_traced) in enumerate(specimens, 1):
        image = Image.fromarray(pixels)
        font = ImageFont.load_default(image.width // 36)
        ImageDraw.Draw(image).text((12, 10), "SYNTHETIC", fill=210, font=font)
        paths.append(folder / name / f"synthetic_{stem}_{number:02}.jpg")
        image.save(paths[-1], quality=85, optimize=True)
        outlines.append(np.array(true_and_traced) * [1, -1] + [0, image.height])
    true, traced = np.stack(outlines, axis=1)
    shapes = sm.Landmarks(
        traced.round(2),
        sm.Scheme.outline(traced.shape[1]),
        ids=[path.stem for path in paths],
        frame=sm.Frame(y_up=True, unit="px"),
        scales=np.full(len(paths), spacing),
        images=paths,
        covariates=covariates,
    )
    sm.write(shapes, folder / f"{name}.tps")
    write_table(folder / f"{name}_covariates.csv", {"specimen": shapes.ids, **covariates})
    return true


def main(folder):
    rng = np.random.default_rng(SEED)
    scores, sizes, densities, covariates = hands.cohort(rng)
    images = (hands.radiograph(rng, *hand) for hand in zip(scores, sizes, densities, strict=True))
    true_hands = write_series(folder, "hands", "hand", hands.SPACING, images, covariates)
    frames, order = ventricle.frames(np.random.default_rng(SEED), 30), {"frame": np.arange(1, 31)}
    true_ventricle = write_series(folder, "ventricle", "frame", ventricle.SPACING, frames, order)
    mean = hands.metacarpal(np.zeros(4))
    np.savez(
        folder / "truth.npz",
        hand_points=true_hands,
        hand_scores=scores,
        hand_mean=mean,
        hand_modes=[hands.metacarpal(one_sd) - mean for one_sd in np.eye(4)],
        hand_mode_names=hands.MODES,
        ventricle_points=true_ventricle,
        ventricle_contraction=ventricle.contraction(np.arange(30) / 30),
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[2] / "sample_data")
