import zipfile

import numpy as np
import pytest
from scipy import ndimage, stats
from scipy.spatial import ConvexHull

from simadapt.datasets import labelled as images_generated
from simadapt.datasets.download import DataUnavailable
from simadapt.datasets.labelled import IMAGE_SETS, load_images, read_amat


def boxes(images):
    """Top, left, height and width of the white pixels' bounding box, for each image."""
    slices = [ndimage.find_objects(image.reshape(28, 28).astype(int))[0] for image in images]
    return np.array([(r.start, c.start, r.stop - r.start, c.stop - c.start) for r, c in slices]).T


def is_convex(image):
    """Whether no black pixel lies in the convex hull of the white ones."""
    white, black = np.argwhere(image == 1), np.argwhere(image == 0)
    if np.linalg.matrix_rank(white - white[0]) < 2:  # a line has no hull
        return ndimage.label(image, np.ones((3, 3)))[1] == 1
    faces = ConvexHull(white).equations
    return not ((black @ faces[:, :2].T + faces[:, 2]).max(axis=1) <= 1e-9).any()


@pytest.mark.parametrize(
    "dataset", ["rectangles-regenerated", pytest.param("rectangles", marks=pytest.mark.real_data)]
)
def test_rectangles_are_outlines_labelled_by_their_shape(dataset):
    _, pixels, labels = load_images(dataset, "train")
    assert pixels.shape == (1200, 784)
    top, left, height, width = boxes(pixels)
    assert np.array_equal(labels, height > width)
    assert (np.minimum(height, width).min(), abs(height - width).min(), height.max()) == (4, 3, 28)
    for image, r, c, h, w in zip(pixels.reshape(-1, 28, 28), top, left, height, width, strict=True):
        assert image.sum() == 2 * (h + w) - 4
        assert not image[r + 1 : r + h - 1, c + 1 : c + w - 1].any()


@pytest.mark.real_data
def test_regenerated_rectangles_are_distributed_like_the_real_ones():
    real = boxes(load_images("rectangles", "train").features)
    made = boxes(images_generated.rectangles(10000, np.random.default_rng(0))[0])
    for measure in [*np.eye(4), [1, 0, 1, 0], [0, 1, 0, 1], [0, 0, 1, 1], [0, 0, 1, -1]]:
        assert stats.ks_2samp(measure @ real, measure @ made).pvalue > 0.01


def test_rect_images_follow_the_recipe(monkeypatch):
    def white_then_black(n, rng):
        return np.repeat([1.0, 0.0], n // 2 * 784).reshape(n, 28, 28)

    monkeypatch.setattr(images_generated, "_patches", white_then_black)
    images, labels = images_generated.rect_images(1000, np.random.default_rng(0))
    _, _, height, width = boxes(images)
    assert np.array_equal(labels, height > width)
    assert np.array_equal(images.sum(axis=(1, 2)), height * width)
    assert (np.minimum(height, width).min(), abs(height - width).min()) == (10, 5)
    assert 0.25 <= (height * width).min() / 784 < (height * width).max() / 784 <= 0.75


def test_edges_in_rect_images_show_their_labels():
    images, labels = images_generated.rect_images(1000, np.random.default_rng(0))
    upright, level = (abs(np.diff(images, axis=axis)).sum(axis=(1, 2)) for axis in (2, 1))
    assert np.median((upright - level)[labels == 1]) > np.median((upright - level)[labels == 0]) + 1


def test_convex_labels_agree_with_the_convex_hull():
    images, labels = images_generated.convex(600, np.random.default_rng(0))
    assert [is_convex(image) for image in images] == list(labels == 1)
    assert images[labels == 1].sum(axis=(1, 2)).min() >= 19


def test_convex_classes_are_equally_bright():
    images, labels = images_generated.convex(4000, np.random.default_rng(0))
    assert images[labels == 0].mean() == pytest.approx(images[labels == 1].mean(), abs=0.025)


@pytest.mark.parametrize("dataset", IMAGE_SETS[1:])
def test_regenerated_sets_are_seeded_and_balanced(dataset):
    name, pixels, labels = load_images(dataset, "train", 400, seed=5)
    assert "regenerated" in name
    assert pixels.dtype == np.float32 and 0 <= pixels.min() < pixels.max() <= 1
    assert 0.4 < labels.mean() < 0.6
    assert np.array_equal(pixels, load_images(dataset, "train", 400, seed=5).features)
    assert not np.array_equal(pixels, load_images(dataset, "train", 400, seed=6).features)
    assert not np.array_equal(pixels, load_images(dataset, "test", 400, seed=5).features)
    assert load_images(dataset, "train", 1).features.shape == (1, 784)


def test_only_auto_falls_back(empty_cache, monkeypatch, capsys):
    monkeypatch.delenv("SIMADAPT_DATA", raising=False)
    monkeypatch.setenv("SIMADAPT_OFFLINE", "1")
    assert load_images("auto", "train", 10).name == "rectangles-regenerated"
    assert "NOTICE" in capsys.readouterr().out
    with pytest.raises(DataUnavailable):
        load_images("rectangles", "train")


PIXELS = np.random.default_rng(0).random((3, 784), dtype=np.float32)
LABELS = [1, 0, 1]
LINES = [
    "".join(f"   {value:.7e}" for value in (*row, label))
    for row, label in zip(PIXELS, LABELS, strict=True)
]
TEXT = "\n".join(LINES) + "\n"


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode(),
        TEXT.rstrip().encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", "\r\n\r\n").encode(),
        TEXT.replace("   ", "\t").encode(),
        f"#size: 3 785\n{TEXT}".encode(),
    ],
    ids=["original", "bom", "utf-16", "crlf", "tabs", "comment"],
)
def test_amat_files_are_read_back(tmp_path, content):
    (tmp_path / "a.amat").write_bytes(content)
    pixels, labels = read_amat(tmp_path / "a.amat")
    np.testing.assert_allclose(pixels, PIXELS, rtol=1e-6)
    assert labels.tolist() == LABELS


def test_amat_rows_can_be_limited_and_read_from_a_zip(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.amat", TEXT + "never reached")
    assert read_amat(zipfile.Path(tmp_path / "a.zip", "a.amat"), 2)[1].tolist() == LABELS[:2]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("0 " * 400, "a.amat .* from 785 to 400 at row 4"),
        ("0,5 " * 785, "a.amat is not a table of numbers.*'0,5'"),
        ("255 " * 784 + "1", "image 4: pixels must be from 0 to 1, found 255"),
        ("nan " * 784 + "1", "image 4: pixels must be from 0 to 1, found nan"),
        ("0 " * 784 + "0.5", "image 4: the label must be a whole number"),
    ],
    ids=["short", "comma", "range", "nan", "label"],
)
def test_a_bad_amat_line_is_named(tmp_path, line, message):
    (tmp_path / "a.amat").write_text(TEXT + line)
    with pytest.raises(ValueError, match=message):
        read_amat(tmp_path / "a.amat")


def test_amat_images_of_another_size_are_refused(tmp_path):
    (tmp_path / "a.amat").write_text("0 " * 400)
    with pytest.raises(ValueError, match="expected 784 pixels and a label, found 400"):
        read_amat(tmp_path / "a.amat")


def test_a_folder_of_amat_files_is_a_data_set(tmp_path):
    (tmp_path / "convex_train.amat").write_text(TEXT)
    assert load_images(str(tmp_path), "train").labels.tolist() == LABELS
    with pytest.raises(ValueError, match=r"exactly one \*test\*.amat"):
        load_images(str(tmp_path), "test")
    (tmp_path / "convex_test.amat").touch()
    with pytest.raises(ValueError, match="holds no images"):
        load_images(str(tmp_path), "test")
    with pytest.raises(ValueError, match="convex-regenerated"):
        load_images("convex", "train")
