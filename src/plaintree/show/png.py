"""A picture as PNG, drawn by resvg."""

from functools import partial

from plaintree.errors import InputError, how_to_add
from plaintree.limits import check_limit
from plaintree.show import markup

_ZOOM = 3  # Sharp on a projector.
_MOST_PIXELS = 50_000_000


def to_png(svg: str) -> bytes:
    try:
        from resvg_py import svg_to_bytes
    except ImportError:
        raise InputError(f"PNG needs resvg. {how_to_add('png')}") from None
    across, down = markup.size_of(svg)
    check_limit(across * down, _MOST_PIXELS, "pixels", "Fold the tree with max_leaves.")
    draw = partial(svg_to_bytes, sans_serif_family="DejaVu Sans", background="white")
    blank = markup.opening(20, 20, "")
    if draw(svg_string=f"{blank}</svg>") == draw(
        svg_string=f"{blank}{markup.text('A', 2, 15)}</svg>"
    ):
        raise InputError(
            "This machine has no font for the picture's words. Install Arial, Liberation Sans or "
            "DejaVu Sans, or export SVG."
        )
    zoom = min(_ZOOM, int((_MOST_PIXELS / (across * down)) ** 0.5))
    return bytes(draw(svg_string=svg, zoom=zoom))
