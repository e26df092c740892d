"""Simulated street scenes with label images, for running the model without any photographs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from jaxtyping import UInt8
from PIL import Image, ImageDraw, ImageFilter

from egs_ppl.images.photographs import Pixels
from egs_ppl.utils.files import write_atomically

# The class numbers of the label images.
BACKGROUND = 0
CAR = 1
PERSON = 2

type _Color = tuple[int, ...]
type _Primitive = Literal["ellipse", "polygon", "rectangle"]

_WIDTH = 480
_HEIGHT = 360
_BLUR_SD = 0.6
_NOISE_SD = 4

_SKY_COLOR = (170, 200, 230)
_ROAD_COLOR = (105, 105, 110)
_ROAD_MARKING_COLOR = (225, 225, 215)
_WINDOW_COLOR = (60, 75, 95)
_TIRE_COLOR = (20, 20, 20)
_HUB_COLOR = (190, 190, 190)
_TRUNK_COLOR = (85, 60, 40)


class _Placement(NamedTuple):
    """The pixel coordinates of an object's bottom centre, and its scale."""

    x: float
    y: float
    scale: float


def write_scenes(directory: str | Path, count: int, seed: int = 0) -> None:
    """Write simulated scenes as `images/simulated-000.jpg` and `labels/simulated-000.png`, and so on.

    Args:
        directory: The parent of `images/` and `labels/`.
        count: The number of scenes. In their label images, cars are 1 and people are 2.
        seed: The random seed.
    """
    generator = np.random.default_rng(seed)
    for index in range(count):
        pixels, labels = simulate_scene(generator)
        stem = f"simulated-{index:03}"
        with write_atomically(Path(directory, "images", f"{stem}.jpg")) as temporary_path:
            Image.fromarray(pixels).save(temporary_path, quality=92)
        with write_atomically(Path(directory, "labels", f"{stem}.png")) as temporary_path:
            Image.fromarray(labels).save(temporary_path)


def simulate_scene(generator: np.random.Generator) -> tuple[Pixels, UInt8[np.ndarray, "height width"]]:
    """Draw a street with 1 to 3 each of cars, people and trees. Cars and people have random colours.

    Returns:
        The (360, 480, 3) pixels and the (360, 480) class numbers.
    """
    canvas = _StreetCanvas(generator)
    canvas.draw_background()
    draw_functions = []
    for draw_object in (canvas.draw_car, canvas.draw_person, canvas.draw_tree):
        draw_functions += [draw_object] * generator.integers(1, 4)
    # Sorted from far to near, so that nearer objects occlude farther ones.
    base_ys = np.sort(generator.uniform(canvas.horizon_y + 25, _HEIGHT - 10, len(draw_functions)))
    for base_y, index in zip(base_ys, generator.permutation(len(draw_functions)), strict=True):
        x = generator.uniform(20, _WIDTH - 20)
        scale = 0.6 + (base_y - canvas.horizon_y) / 200
        draw_functions[index](_Placement(x, base_y, scale))

    blurred = np.asarray(canvas.image.filter(ImageFilter.GaussianBlur(_BLUR_SD)))
    exposure = generator.uniform(0.7, 1.05)
    noise = _NOISE_SD * generator.standard_normal(blurred.shape, np.float32)
    pixels = np.clip(blurred * exposure + noise, 0, 255)
    return pixels.astype(np.uint8), np.asarray(canvas.label_image)


class _StreetCanvas:
    """Draws each primitive on an image and on its label image."""

    def __init__(self, generator: np.random.Generator) -> None:
        self.generator = generator
        self.horizon_y = generator.uniform(150, 210)
        self.image = Image.new("RGB", (_WIDTH, _HEIGHT), _SKY_COLOR)
        self.label_image = Image.new("L", self.image.size, BACKGROUND)

    def draw_background(self) -> None:
        horizon_y = self.horizon_y
        self._draw("rectangle", (0, horizon_y, _WIDTH, _HEIGHT), _ROAD_COLOR)
        for x in range(int(self.generator.integers(-60, 0)), _WIDTH, 90):
            self._draw("rectangle", (x, horizon_y + 90, x + 40, horizon_y + 93), _ROAD_MARKING_COLOR)
            roof_y = self.generator.uniform(10, horizon_y - 50)
            self._draw("rectangle", (x, roof_y, x + 84, horizon_y), self._sample_color(110, 200))
            for top in np.arange(roof_y + 10, horizon_y - 22, 28):
                for left in range(x + 9, x + 70, 25):
                    self._draw("rectangle", (left, top, left + 14, top + 15), _WINDOW_COLOR)

    def draw_car(self, placement: _Placement) -> None:
        body_color = self._sample_color(20, 240)
        self._draw_part("polygon", (-32, -26, -20, -44, 18, -44, 34, -26), placement, body_color, CAR)
        self._draw_part("polygon", (-25, -28, -17, -40, 16, -40, 26, -28), placement, _WINDOW_COLOR, CAR)
        self._draw_part("rectangle", (-50, -26, 50, -8), placement, body_color, CAR)
        for wheel_x in (-30, 30):
            self._draw_part("ellipse", (wheel_x - 10, -20, wheel_x + 10, 0), placement, _TIRE_COLOR, CAR)
            self._draw_part("ellipse", (wheel_x - 4, -14, wheel_x + 4, -6), placement, _HUB_COLOR, CAR)

    def draw_person(self, placement: _Placement) -> None:
        leg_color = self._sample_color(10, 120)
        stride = self.generator.uniform(1, 8)
        for side in (-1, 1):
            leg_vertices = (0, -30, 7 * side, -30, (stride + 5) * side, 0, stride * side, 0)
            self._draw_part("polygon", leg_vertices, placement, leg_color, PERSON)
        self._draw_part("rectangle", (-9, -54, 9, -29), placement, self._sample_color(20, 240), PERSON)
        self._draw_part("ellipse", (-5, -66, 5, -54), placement, self._sample_color(70, 220), PERSON)

    def draw_tree(self, placement: _Placement) -> None:
        self._draw_part("rectangle", (-3, -60, 3, 0), placement, _TRUNK_COLOR)
        for x, y, green in self.generator.uniform((-16, -90, 90), (16, -62, 160), (8, 3)):
            self._draw_part("ellipse", (x - 12, y - 12, x + 12, y + 12), placement, (45, int(green), 50))

    def _draw_part(
        self,
        primitive: _Primitive,
        coordinates: Sequence[float],
        placement: _Placement,
        color: _Color,
        label: int = BACKGROUND,
    ) -> None:
        """Draw a primitive whose `coordinates` are relative to `placement`."""
        points = np.reshape(coordinates, (-1, 2)) * placement.scale + (placement.x, placement.y)
        self._draw(primitive, points.ravel().tolist(), color, label)

    def _draw(
        self, primitive: _Primitive, coordinates: Sequence[float], color: _Color, label: int = BACKGROUND
    ) -> None:
        for image, fill in ((self.image, color), (self.label_image, label)):
            draw_primitive = getattr(ImageDraw.Draw(image), primitive)
            draw_primitive([float(value) for value in coordinates], fill=fill)

    def _sample_color(self, low: int, high: int) -> _Color:
        return tuple(self.generator.integers(low, high, 3).tolist())
