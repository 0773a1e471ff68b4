"""DataFrames, figures and images as arguments."""

import base64
import io
import struct

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from PIL import Image

import agentnotify_nb as an

from ...support import until
from ...support.recording import in_thread, prompts
from ...support.views import TOKEN, all_text, entries_of, previews_of, view_of


@pytest.fixture(autouse=True)
def no_figures_left():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def encoded(kind, size=(30, 20)):
    Image.new("RGB", size, "red").save(file := io.BytesIO(), kind)
    return file.getvalue()


def decoded(view):
    return Image.open(io.BytesIO(base64.b64decode(view["data"])))


def chart(figure=None):
    figure = figure or Figure(layout="constrained")
    axes = figure.subplots()
    axes.bar(["north", "south"], [1074, 1047], label="Sales", color="red")
    axes.yaxis.set_major_formatter(lambda value, _: f"{value:,.0f}")
    axes.legend()
    return figure


@pytest.mark.parametrize("library", [pd, pl])
def test_a_dataframe_shows_its_shape_and_first_rows(library):
    view = view_of("load", frame=library.DataFrame({"id": range(1200), "city": ["Oslo"] * 1200}))
    assert view["columns"] == ["id", "city"]
    assert view["rows"][:2] == [["0", "Oslo"], ["1", "Oslo"]]
    assert len(view["rows"]) == 50
    assert view["row_count"] == 1200


def test_a_wide_frame_and_a_long_cell_are_cut():
    view = view_of("load", frame=pd.DataFrame([["a" * 1200] * 100]))
    assert len(view["columns"]) == 30
    assert view["column_count"] == 100
    assert view["rows"][0][0] == "a" * 200 + "… (1,000 more characters)"


def test_an_index_and_missing_values_are_shown():
    series = pd.Series([1, None], index=[2030, 2031], name="sold", dtype="Int64")
    view = view_of("load", series=series)
    assert view["columns"] == ["", "sold"]
    assert view["rows"] == [["2030", "1"], ["2031", "<NA>"]]


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"password": ["hunter2"]}),
        pl.DataFrame({"password": ["hunter2"]}),
        pd.DataFrame({"name": ["DB_PASSWORD"], "value": ["hunter2"]}),
        pd.DataFrame({"login": [{"password": "hunter2"}]}),
        pd.DataFrame({("db", "password"): ["hunter2"]}),
        pd.DataFrame({"password": ["hunter2"], "a": [1]}).set_index("password"),
        pd.Series({"password": "hunter2"}),
        pd.DataFrame({"note": ["a " * 95 + TOKEN]}),
        pd.DataFrame({TOKEN: [1]}),
    ],
)
def test_secrets_in_a_table_are_masked(frame):
    text = all_text(view_of("load", frame=frame))
    assert "[redacted]" in text
    assert "hunter2" not in text
    assert "ghp_" not in text


def test_an_argument_with_a_secrets_name_has_no_view():
    assert entries_of("load", password=pd.DataFrame({"a": [1]})) == []


def test_a_figure_is_drawn_at_a_bounded_size():
    view = view_of("publish", figure=chart(Figure(figsize=(40, 10))))
    assert decoded(view).size == (1200, 300)
    assert (255, 0, 0, 255) in {color for _, color in decoded(view).getcolors(100_000)}


def test_a_secret_in_a_figures_title_is_masked():
    secret, masked = chart(), chart()
    secret.suptitle(TOKEN)
    masked.suptitle("[redacted]")
    assert view_of("publish", figure=secret) == view_of("publish", figure=masked)


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
def test_an_images_bytes_are_shown_and_can_still_be_read(kind):
    view = view_of("publish", image=encoded(kind) + b"more")
    assert view["media_type"] == f"image/{kind.lower()}"
    assert view["title"] == "Image of 30 by 20 pixels"
    assert view["source"][-5:-1] == "more"


def test_a_large_pillow_image_is_shrunk():
    noise = np.random.default_rng(0).integers(256, size=(1300, 2600, 3), dtype="uint8")
    view = view_of("publish", image=Image.fromarray(noise))
    assert view["title"] == "Image of 2,600 by 1,300 pixels"
    assert decoded(view).size == (1200, 600)


class Badge:
    drawn = False

    def _repr_png_(self):
        self.drawn = True
        return encoded("PNG")


def test_an_object_draws_itself():
    assert decoded(view_of("publish", badge=Badge())).size == (30, 20)


class Markup:
    def _repr_png_(self):
        return b"<svg onload='alert(1)'/>"

    def _repr_html_(self):
        return "<b>bold</b>"


@pytest.mark.parametrize(
    "value",
    [
        Markup(),
        b"\x89PNG\r\n\x1a\n",
        b"\xff\xd8\xff" + b"\0" * 99,
        encoded("PNG")[:16] + struct.pack(">II", 50_000, 50_000) + encoded("PNG")[24:],
    ],
    ids=["markup", "cut short", "no frame", "huge"],
)
def test_anything_but_a_modest_png_or_jpeg_stays_plain_text(value):
    assert entries_of("publish", image=value) == []


@pytest.mark.parametrize(
    "make",
    [
        chart,
        lambda: chart(plt.figure()),
        lambda: chart().axes[0],
        lambda: pd.DataFrame({"a": [1.5], "b": ["x"]}, index=pd.date_range("2030", periods=1)),
        lambda: pd.DataFrame({"a": [1, 2], "b": [3, 4]}).assign(c=[5, 6]).set_index(["a", "b"]),
        lambda: pd.DataFrame({"a": pd.Categorical(["x", "y"]), "b": [1, 2]}),
        lambda: pl.DataFrame({"a": [1]}),
        lambda: Image.open(io.BytesIO(encoded("PNG"))),
        Badge,
    ],
)
def test_a_call_still_runs_after_its_argument_was_shown(make, session, waits):
    value = make()
    figures = plt.get_fignums()
    publish = an.guard(lambda thing: thing, preview=lambda event: event.arguments["thing"])
    result = in_thread(publish, value)
    (interrupt,) = prompts(1)
    (prompt,) = session.prompts
    reply = until(lambda: not (reply := prompt.views({}))["isPending"] and reply)
    assert reply["arguments"][0]["view"]["kind"] in ("table", "image")
    assert reply["previews"][0]["kind"] in ("table", "image")
    interrupt.approve()
    assert result.result(60) is value
    assert plt.get_fignums() == figures


def test_a_preview_that_uses_pyplot_leaves_the_users_figures_alone():
    def preview(event):
        plt.plot([1, 2])
        return plt.gca()

    mine = plt.figure()
    (view,) = previews_of(preview)
    assert view["kind"] == "image"
    assert plt.get_fignums() == [mine.number]
    assert mine.axes == []


def test_previews_work_if_matplotlib_keeps_its_figures_elsewhere(monkeypatch):
    with monkeypatch.context() as later_release:
        later_release.delattr("matplotlib._pylab_helpers.Gcf.figs")
        (view,) = previews_of(lambda event: "Three rows")
    assert all_text(view) == "Three rows"
