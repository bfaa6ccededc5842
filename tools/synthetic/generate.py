"""Write the synthetic samples: python tools/synthetic/generate.py [FOLDER]."""

import sys
from pathlib import Path

import hands
import numpy as np
import pelvis
import ventricle
from PIL import Image, ImageDraw, ImageFont

import napari_shapemodel as sm
from napari_shapemodel.io.results import write_table

SEED = 2024


def write_image(path, pixels):
    image = Image.fromarray(pixels)
    font = ImageFont.load_default(image.width // 36)
    ImageDraw.Draw(image).text((12, 10), "SYNTHETIC", fill=210, font=font)
    image.save(path, quality=85, optimize=True)


def write_series(folder, name, stem, spacing, specimens, covariates):
    """Write the images, the traced outlines and the covariates. Returns the true outlines, y up like them."""
    (folder / name).mkdir(parents=True, exist_ok=True)
    paths, outlines = [], []
    for number, (pixels, *true_and_traced) in enumerate(specimens, 1):
        paths.append(folder / name / f"synthetic_{stem}_{number:02}.jpg")
        write_image(paths[-1], pixels)
        outlines.append(np.array(true_and_traced) * [1, -1] + [0, len(pixels)])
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


def write_pelvis(folder):
    """Write the films, both hips' points and the covariates. Returns what was planted."""
    (folder / "pelvis").mkdir(parents=True, exist_ok=True)
    hips, rng, balls = pelvis.cohort(20, SEED), np.random.default_rng(SEED), []
    columns = hips.shapes.covariates
    paths = [folder / "pelvis" / f"{film}.jpg" for film in columns["subject"]]
    for subject, path in enumerate(paths[::2]):
        pixels, ball = pelvis.radiograph(rng, hips, subject)
        write_image(path, pixels)
        balls.append(ball)
    sm.write(hips.shapes.replace(images=paths), folder / "pelvis.tps")
    facts = {name: columns[name] for name in ("structure", "age", "sex", "oa")}
    write_table(folder / "pelvis_covariates.csv", {"specimen": columns["subject"], **facts})
    planted = {
        "points": hips.true,
        "cam": hips.cam,
        "coverage": 30 + 6 * hips.traits["coverage"],
        "balls": balls,
    }
    return {f"pelvis_{name}": values for name, values in planted.items()}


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
        **write_pelvis(folder),
        ventricle_points=true_ventricle,
        ventricle_contraction=ventricle.contraction(np.arange(30) / 30),
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[2] / "sample_data")
