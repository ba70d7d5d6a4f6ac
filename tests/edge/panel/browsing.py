"""What a user does in the browser."""

import shutil
from contextlib import contextmanager

import cv2
import numpy as np
from playwright.sync_api import expect, sync_playwright

from tests.edge.panel.served import PASSWORDS

PHONE = 360


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()
    page.wait_for_load_state()


def shows(page, text):
    expect(page.locator("body")).to_contain_text(text, use_inner_text=True)


def state(page):
    return page.locator(".state:visible")


def log_in(page, role):
    page.get_by_label("password").fill(PASSWORDS[role])
    press(page, "Log in")
    expect(page.locator(".account")).to_have_text(role.capitalize())


def is_loaded(image):
    return image.evaluate("image => image.complete && image.naturalWidth > 0")


def drag(page, start, end, size=(160, 120)):
    """Between two points of the frame, wherever the picture lies on the screen."""
    page.locator("#drawing").scroll_into_view_if_needed()
    box = page.locator("#drawing").bounding_box()
    scale = min(box["width"] / size[0], box["height"] / size[1])
    for (x, y), button in ((start, page.mouse.down), (end, page.mouse.up)):
        left, top = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        page.mouse.move(left + (x - size[0] / 2) * scale, top + (y - size[1] / 2) * scale)
        button()


def pixels_of(page, image):
    """What the unit sends for a picture on the page, in BGR."""
    expect(image).to_be_visible()
    content = page.request.get(image.get_attribute("src")).body()
    return cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR).astype(int)


def middle_of(mask):
    return tuple(np.argwhere(mask).mean(axis=0)[::-1])
