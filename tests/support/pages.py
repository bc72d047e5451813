"""Working Streamlit's widgets in a browser, while the page may be drawn again at any moment."""

import re
from contextlib import suppress

from playwright.sync_api import TimeoutError as Late

from support.app import wait_for


def settle(page):
    page.locator("[data-testid=stApp][data-test-script-state=notRunning]").wait_for()


def choose(page, label, option):
    """A list closes when the page scrolls or is drawn again, so it may have to be opened twice."""
    box = page.get_by_role("combobox", name=re.compile(rf"{label}$"))

    def chosen():
        settle(page)
        if not page.get_by_role("option").count():
            box.hover()
            box.click()
        with suppress(Late):
            page.get_by_role("option", name=option).first.click(timeout=3_000)
            return True

    wait_for(chosen, 60)


def unfold(page, label):
    """What lies below an expander slides for half a second as it opens, and a click can miss it."""
    title = page.get_by_text(label)
    title.click()
    box = title.locator("xpath=ancestor::details[1]")
    wait_for(lambda: box.evaluate("box => box.open && !box.style.height"), 60)


def box_of(part):
    """An element that is being replaced has no box."""
    return wait_for(part.bounding_box, 60)
