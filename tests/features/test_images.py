import numpy as np
import pytest
from PIL import Image

from fnd.errors import FndError
from fnd.features.images import Augmentation, Picture, read_image, usable_pictures

RED, BLUE, WHITE, GREY = (255, 0, 0), (0, 0, 255), (255, 255, 255), (128, 128, 128)


def halves(left=RED, right=BLUE):
    return Image.fromarray(np.array([[left] * 32 + [right] * 32] * 48, np.uint8))


def rotated():
    exif = Image.Exif()
    exif[0x0112] = 6  # a viewer turns it clockwise
    return halves().rotate(90, expand=True), {"format": "JPEG", "exif": exif}, (RED, BLUE)


SAVED = {
    "palette": (halves().convert("P"), {"format": "PNG"}, (RED, BLUE)),
    "transparent": (halves((*RED, 255), (0, 0, 0, 0)), {"format": "PNG"}, (RED, WHITE)),
    "transparent palette": (halves().quantize(2), {"format": "GIF", "transparency": 0}, (WHITE, BLUE)),
    "grey": (halves(GREY, WHITE).convert("L"), {"format": "JPEG"}, (GREY, WHITE)),
    "16 bits": (Image.fromarray(np.full((8, 8), 2**15, np.uint16)), {"format": "PNG"}, (GREY, GREY)),
    "cmyk": (halves().convert("CMYK"), {"format": "JPEG"}, (RED, BLUE)),
    "rotated": rotated(),
}


@pytest.mark.parametrize("kind", SAVED)
def test_an_image_is_read_as_a_viewer_shows_it_whatever_its_suffix(kind, tmp_path):
    image, options, (left, right) = SAVED[kind]
    image.save(tmp_path / "image.jpg", **options)
    pixels = np.asarray(read_image(tmp_path / "image.jpg", 16))
    assert pixels.shape == (16, 16, 3)
    np.testing.assert_allclose(pixels[[1, 14, 1, 14], [1, 1, 14, 14]], [left, left, right, right], atol=8)


def test_a_few_bad_files_are_counted_and_masked_and_many_refused(tmp_path, caplog):
    good = [str(tmp_path / f"{number}.jpg") for number in range(5)]
    for path in good:
        halves().save(path)
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "0.jpg").read_bytes()[:-60])
    (tmp_path / "lfs.jpg").write_text("version https://git-lfs.github.com/spec/v1")
    bad = [str(tmp_path / name) for name in ("cut.jpg", "lfs.jpg", "gone.jpg", "", "a" * 300)]
    assert [bool(each) for each in usable_pictures([*good, "", *bad], "")] == [True] * 5 + [False] * 6
    assert "5 of 10 images are missing or broken" in caplog.text
    with pytest.raises(FndError, match=r"5 of 6 .*cut\.jpg' is no whole image.* or do without\."):
        usable_pictures([good[0], *bad], "do without")


@pytest.mark.parametrize("side", [11_000, 14_000])  # the second is past Pillow's own limit
def test_an_oversized_image_is_refused(side, tmp_path):
    Image.new("1", (side, side)).save(tmp_path / "huge.png", compress_level=1)
    with pytest.raises(FndError, match=r"huge\.png' is over the limit of 120 megapixels"):
        usable_pictures([str(tmp_path / "huge.png")], "")


def test_augmentations_come_at_the_papers_rates_and_do_what_they_say():
    drawn = [Augmentation.of(Picture("", digest), 1) for digest in range(2000)]
    assert np.mean([list(map(bool, each)) for each in drawn], axis=0) == pytest.approx(
        [0.5, 0.1, 0.1], abs=0.03
    )
    assert Augmentation.of(Picture("", 1), 0)(halves()) == halves()
    assert Augmentation(flip=True)(halves()) == halves(BLUE, RED)
    assert 100 < Augmentation(blur=3)(halves()).getpixel((32, 0))[0] < 155
    assert Augmentation(jpeg_quality=30)(halves()).tobytes() != halves().tobytes()
