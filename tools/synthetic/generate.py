"""Write the synthetic samples: python tools/synthetic/generate.py [FOLDER]."""

import sys
from pathlib import Path

import hands
import numpy as np
import ventricle
from PIL import Image, ImageDraw, ImageFont

SEED = 2024


def write_series(folder, name, stem, spacing, specimens, covariates):
    """Write the images, the traced outlines as TPS and the covariates. Returns the true outlines."""
    (folder / name).mkdir(parents=True, exist_ok=True)
    records, rows, truth = [], [",".join(["specimen", *covariates])], []
    for index, (pixels, true, traced) in enumerate(specimens):
        specimen = f"synthetic_{stem}_{index + 1:02}"
        image = Image.fromarray(pixels)
        ImageDraw.Draw(image).text(
            (12, 10), "SYNTHETIC", fill=210, font=ImageFont.load_default(image.width // 36)
        )
        image.save(folder / name / f"{specimen}.jpg", quality=85, optimize=True)
        records += [f"LM={len(traced)}", *(f"{x:.2f} {image.height - y:.2f}" for x, y in traced)]
        records += [f"IMAGE={name}/{specimen}.jpg", f"ID={specimen}", f"SCALE={spacing}"]
        rows.append(",".join([specimen, *(str(column[index]) for column in covariates.values())]))
        truth.append(true * [1, -1] + [0, image.height])
    (folder / f"{name}.tps").write_text("\n".join(records) + "\n", newline="\n")
    (folder / f"{name}_covariates.csv").write_text("\n".join(rows) + "\n", newline="\n")
    return np.array(truth)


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
