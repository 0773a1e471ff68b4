"""The contrast of each text, against the pixels that the browser paints behind it."""

import io

from PIL import Image

# Each piece of text that can be seen: its words, its colour with any opacity, and a line through it.
_TEXTS = """(root) => {
    const paint = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
    const found = [];
    const add = (words, element, colour, { left, right, top, bottom }) => {
        const y = (top + bottom) / 2;
        const xs = [left + 1, (left + right) / 2, right - 1].filter((x) => document.elementFromPoint(x, y) === element);
        if (!words.trim() || !xs.length || element.closest(":disabled, [aria-disabled=true]")) return;
        paint.clearRect(0, 0, 1, 1);
        paint.fillStyle = colour;
        paint.fillRect(0, 0, 1, 1);
        const [red, green, blue, alpha] = paint.getImageData(0, 0, 1, 1).data;
        let opacity = alpha / 255;
        for (let each = element; each; each = each.parentElement) opacity *= getComputedStyle(each).opacity;
        found.push({ words: words.trim(), colour: [red, green, blue], opacity, xs, y });
    };
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    for (let node; (node = walker.nextNode()); ) {
        const range = new Range();
        range.selectNode(node);
        for (const box of range.getClientRects()) add(node.data, node.parentElement, getComputedStyle(node.parentElement).color, box);
    }
    for (const field of root.querySelectorAll("input:not([type=checkbox], [type=radio]), textarea, select")) {
        const { color } = getComputedStyle(field, field.value ? null : "::placeholder");
        const { x, y, width, height } = field.getBoundingClientRect();
        add(field.value || field.placeholder || "", field, color, new DOMRect(x + 4, y, width / 2, height));
    }
    return found;
}"""
_NO_TEXT = "*, ::placeholder { -webkit-text-fill-color: transparent !important; text-decoration: none !important }"


def _luminance(colour):
    parts = (part / 255 for part in colour)
    red, green, blue = (p / 12.92 if p <= 0.04045 else ((p + 0.055) / 1.055) ** 2.4 for p in parts)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def _ratio(text, ground):
    opacity = text["opacity"]
    ink = [opacity * a + (1 - opacity) * b for a, b in zip(text["colour"], ground, strict=True)]
    darker, lighter = sorted(map(_luminance, (ink, ground)))
    return (lighter + 0.05) / (darker + 0.05)


def _picture(page, **options):
    return Image.open(io.BytesIO(page.screenshot(**options))).convert("RGB")


def contrasts(locator):
    """The least ratio for each text in the element. Disabled controls are exempt, as in WCAG."""
    texts = locator.evaluate(_TEXTS)
    picture = _picture(locator.page, style=_NO_TEXT)
    outer, inner = locator.bounding_box(), locator.evaluate("(it) => it.getBoundingClientRect()")
    left, top = outer["x"] - inner["x"], outer["y"] - inner["y"]
    least = {}
    for text in texts:
        grounds = [picture.getpixel((left + x, top + text["y"])) for x in text["xs"]]
        ratio = min(round(_ratio(text, ground), 2) for ground in grounds)
        least[text["words"]] = min(ratio, least.get(text["words"], ratio))
    return least


def colour_at(locator, x, y):
    """What is painted this far from the element's top left corner, as `#rrggbb`."""
    box = locator.bounding_box()
    pixel = _picture(locator.page).getpixel((box["x"] + x, box["y"] + y))
    return "#{:02x}{:02x}{:02x}".format(*pixel)
